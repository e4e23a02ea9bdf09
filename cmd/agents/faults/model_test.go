package faults_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agents/internal/testrig"
)

// model is what must be true of a project, worked out apart from the program.
type model struct {
	shop
	threads map[string]*modelThread
	lead    string
	deposed string
	// reports counts what workers said; heard, what leads have drained.
	reports []string
	heard   string
	serial  int
}

type modelThread struct {
	status   string
	report   string // the status of its last report, while that stands
	archived bool
	opened   bool
	// files hold a text that must always be found: in the worktree, or under some ref.
	files []string
}

func (th *modelThread) group() string {
	switch {
	case th.status == "done" || th.status == "proposed":
		return th.status
	case th.report == "blocked" && th.status != "stopped":
		return "waiting-on-you"
	case th.report == "done":
		return "ready-for-review"
	case th.status == "running":
		return "working"
	}
	return th.status
}

// TestRandomVerbsKeepThePromises has two leads and several workers call verbs at random, on real git and tmux.
func TestRandomVerbsKeepThePromises(t *testing.T) {
	settings := map[string]string{"rapid.seed": "1", "rapid.checks": "2", "rapid.steps": "40", "rapid.nofailfile": "true"}
	if os.Getenv("AGENTS_SOAK") != "" {
		settings["rapid.checks"] = "60"
	}
	flag.Visit(func(f *flag.Flag) { delete(settings, f.Name) })
	for name, value := range settings {
		testrig.Must(t, flag.Set(name, value))
	}
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		m := &model{shop: shop{testrig.NewWorldIn(t, testrig.TempDir(t), testrig.CrashableBinary(t))}, threads: map[string]*modelThread{}, lead: "a"}
		defer testrig.EndServer(m.Socket)
		m.by("a").Agents("init", "shop", "--goal", "g")
		for _, id := range []string{"x", "y", "z"} {
			m.by("a").Feed("- {id: "+id+", brief: b, command: exec sleep 600}", "propose", "shop")
			m.threads[id] = &modelThread{status: "proposed"}
		}
		r.Repeat(map[string]func(*rapid.T){
			"go": m.open, "go again": m.open, "stop": m.stop, "accept": m.accept, "archive": m.archive, "takeover": m.takeover, "drain": m.drain,
			"work": m.work, "report": m.report, "kill pane": m.killPane, "": m.check,
		})
	})
}

func (m *model) by(lead string) *testrig.World { return m.With("CODEX_THREAD_ID=" + lead) }

func (m *model) pick(r *rapid.T) (string, *modelThread) {
	id := rapid.SampledFrom([]string{"x", "y", "z"}).Draw(r, "thread")
	return id, m.threads[id]
}

// pickRunning is for what only a worker at work does.
func (m *model) pickRunning(r *rapid.T) (string, *modelThread) {
	id, th := m.pick(r)
	if th.status != "running" {
		r.Skip()
	}
	return id, th
}

// call runs a verb as either lead, and reports whether it took effect, as it must unless refused is set.
func (m *model) call(r *rapid.T, refused bool, args ...string) (string, bool) {
	caller, want := rapid.SampledFrom([]string{m.lead, m.lead, "a", "b"}).Draw(r, "lead"), ""
	if caller == m.deposed {
		want = "not_coordinator"
	} else if refused {
		want = "wrong_state"
	}
	out := m.by(caller).Try("", args...)
	var line struct{ Error struct{ Code string } }
	if out.Decode(&line); line.Error.Code != want {
		r.Fatalf("%v by %s: want %q, got %s", args, caller, want, out.Stdout)
	}
	return out.Stdout, want == ""
}

func (m *model) open(r *rapid.T) {
	id, th := m.pick(r)
	if _, ok := m.call(r, th.archived || th.status == "done", "go", "shop", id); ok && th.status != "running" {
		th.status, th.report, th.opened = "running", "", true
	}
}

func (m *model) stop(r *rapid.T) {
	id, th := m.pick(r)
	if _, ok := m.call(r, th.status == "proposed", "stop", "shop", id); ok && th.status != "done" {
		th.status = "stopped"
	}
}

func (m *model) accept(r *rapid.T) {
	id, th := m.pick(r)
	if th.report != "done" && th.opened { // or most runs would end early
		r.Skip()
	}
	if _, ok := m.call(r, th.status != "done" && (th.archived || !th.opened), "accept", "shop", id, "--evidence", "e"); ok {
		th.status = "done"
	}
}

func (m *model) archive(r *rapid.T) {
	id, th := m.pick(r)
	if len(th.files) == 0 {
		r.Skip()
	}
	if _, ok := m.call(r, false, "archive", "shop", id, "--confirm", "yes"); ok {
		if th.archived = true; th.status == "running" {
			th.status = "stopped"
		}
	}
}

func (m *model) takeover(*rapid.T) {
	m.deposed, m.lead = m.lead, map[string]string{"a": "b", "b": "a"}[m.lead]
	m.by(m.lead).Agents("resume", "shop", "--takeover", "--confirm", "yes")
}

func (m *model) drain(r *rapid.T) {
	if out, ok := m.call(r, false, "inbox", "drain", "shop"); ok {
		m.heard += out
	}
}

func (m *model) unique(what string) string {
	m.serial++
	return fmt.Sprintf("%s-%d.", what, m.serial)
}

func (m *model) work(r *rapid.T) {
	id, th := m.pickRunning(r)
	name := m.unique("work")
	testrig.Write(m.T, m.worktree(id)+"/"+name, name)
	th.files = append(th.files, name)
	for _, args := range rapid.SampledFrom([][]string{
		nil, {"add -A"}, {"add -A", "commit -q -m work"}, {"checkout -q --detach", "add -A", "commit -q -m work", "checkout -q agents/shop/" + id},
	}).Draw(r, "then") {
		testrig.Git(m.T, m.worktree(id), strings.Fields(args)...)
	}
}

func (m *model) report(r *rapid.T) {
	id, th := m.pickRunning(r)
	th.report = rapid.SampledFrom([]string{"working", "blocked", "done"}).Draw(r, "status")
	m.reports = append(m.reports, m.unique("report"))
	m.as(id).Agents("report", "--status", th.report, "--text", m.reports[len(m.reports)-1])
}

func (m *model) killPane(r *rapid.T) {
	id, th := m.pickRunning(r)
	m.Tmux("kill-session", "-t", "=shop/"+id)
	th.status = "orphaned"
	m.wantStatus(id, th.status)
}

func (m *model) check(r *rapid.T) {
	var overview struct {
		Threads []struct{ ID, Status, Group string }
	}
	if err := json.Unmarshal([]byte(m.Agents("overview", "shop", "--all").Stdout), &overview); err != nil || len(overview.Threads) != len(m.threads) {
		r.Fatalf("overview: %+v, %v", overview, err)
	}
	sessions, _ := m.Command("tmux", "-S", m.Socket, "list-sessions", "-F", "#{session_name}").Output()
	for _, got := range overview.Threads {
		th := m.threads[got.ID]
		if got.Status != th.status || got.Group != th.group() || strings.Contains(string(sessions), "shop/"+got.ID) != (th.status == "running") {
			r.Fatalf("%+v with sessions %q; want %s, %s", got, sessions, th.status, th.group())
		}
		// Until it is archived, the worktree's own log also holds commits.
		kept := testrig.Git(m.T, m.Clone, "log", "--all", "--reflog", "-m", "--name-only", "--format=")
		if th.opened && !th.archived {
			kept += testrig.Git(m.T, m.worktree(got.ID), "log", "--walk-reflogs", "--name-only", "--format=")
		}
		for _, name := range th.files {
			if _, err := os.Stat(m.worktree(got.ID) + "/" + name); err != nil && !strings.Contains(kept, name) {
				r.Fatalf("%s of %s is lost", name, got.ID)
			}
		}
	}
	events := m.events()
	for _, report := range m.reports {
		if strings.Count(events, report) != 1 || strings.Count(m.heard, report) > 1 {
			r.Fatalf("%s is lost or doubled in %s or %s", report, events, m.heard)
		}
	}
	if status := testrig.Git(m.T, m.Clone, "status", "--porcelain", "--ignored"); status != "" {
		r.Fatalf("the clone was touched: %s", status)
	}
}
