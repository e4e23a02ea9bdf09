// Package faults_test shows that nothing is lost, doubled or leaked when a verb is killed or the machine fails it.
package faults_test

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/mattn/go-sqlite3"

	"agents/internal/proc"
	"agents/internal/testrig"
)

// shop is a project in mid-flight. Thread api runs, with a commit, an uncommitted file, and a report that no verb
// has taken in yet. Threads web, and docs after api, are proposed.
type shop struct{ *testrig.World }

const plan = `
- {id: api, brief: b, command: exec sleep 600}
- {id: web, brief: b, command: 'echo started >> "$HOME/web"; exec sleep 600'}
- {id: docs, brief: b, command: 'echo started >> "$HOME/docs"; exec sleep 600', after: [api]}
- {id: brief, brief: b, command: exit 3}
`

func newShop(t *testing.T, dir string) shop {
	s := shop{testrig.NewWorldIn(t, dir, testrig.CrashableBinary(t))}
	testrig.Write(t, s.Clone+"/.agents.toml", "copy = '.env'\ntest_command = 'true'\n")
	testrig.Write(t, s.Clone+"/.git/info/exclude", ".env\n.agents.toml\n")
	testrig.Write(t, s.Clone+"/.env", "A=1\n")
	s.Agents("init", "shop", "--goal", "g")
	s.Feed(plan, "propose", "shop")
	s.Agents("go", "shop", "api")
	testrig.Write(t, s.worktree("api")+"/committed", "committed")
	testrig.Git(t, s.worktree("api"), "add", "committed")
	testrig.Git(t, s.worktree("api"), "commit", "-q", "-m", "The work of api")
	testrig.Write(t, s.worktree("api")+"/uncommitted", "uncommitted")
	s.as("api").Agents("report", "--status", "done", "--text", "the first report")
	return s
}

func (s shop) as(id string) *testrig.World { return s.With("AGENTS_PROJECT=shop", "AGENTS_THREAD="+id) }

func (s shop) worktree(id string) string { return filepath.Join(s.Clone+"-threads", "shop", id) }

func (s shop) status(id string) string {
	var overview struct{ Threads []struct{ ID, Status string } }
	s.Agents("overview", "shop", "--all").Decode(&overview)
	for _, t := range overview.Threads {
		if t.ID == id {
			return t.Status
		}
	}
	return ""
}

func (s shop) wantStatus(id, want string) {
	s.T.Helper()
	testrig.Eventually(s.T, id+" to be "+want, func() bool { return s.status(id) == want })
}

// wantStartedOnce also holds that the thread got a whole worktree.
func (s shop) wantStartedOnce(id string) {
	s.T.Helper()
	s.wantStatus(id, "running")
	var starts []byte
	testrig.Eventually(s.T, id+" to start", func() bool {
		starts, _ = os.ReadFile(filepath.Join(s.Home, id))
		return len(starts) > 0
	})
	s.wantOnce("its start", string(starts), "started")
	s.wantOnce("its pane", s.Tmux("list-panes", "-a", "-F", "#{session_name}"), "shop/"+id)
	if _, err := os.Stat(s.worktree(id) + "/.env"); err != nil || testrig.Git(s.T, s.worktree(id), "status", "--porcelain") != "" {
		s.T.Errorf("the worktree of %s is not whole: %v", id, err)
	}
}

func (s shop) wantOnce(what, in, text string) {
	s.T.Helper()
	if n := strings.Count(in, text); n != 1 {
		s.T.Errorf("%s: %q is there %d times in:\n%s", what, text, n, in)
	}
}

func (s shop) events() string { return s.Agents("inbox", "list", "shop", "--all").Stdout }

// windUp archives the project, and holds that all of api's work is still there, once, and nothing else is.
func (s shop) windUp() {
	t := s.T
	t.Helper()
	if out := s.Agents("archive", "shop", "--confirm", "yes").Stdout; strings.Contains(out, `"kept"`) {
		t.Errorf("a worktree was kept: %s", out)
	}
	s.wantOnce("the events", s.events(), "the first report")
	s.wantOnce("the commit", testrig.Git(t, s.Clone, "log", "--branches", "--format=%s"), "The work of api")
	saved := testrig.Git(t, s.Clone, "for-each-ref", "--format=%(refname)", "refs/agents/saved")
	if s.wantOnce("the saved refs", saved, "refs/"); !t.Failed() {
		testrig.Git(t, s.Clone, "cat-file", "-e", saved+":uncommitted")
	}

	s.wantOnce("the worktrees", testrig.Git(t, s.Clone, "worktree", "list"), "[")
	if left, _ := filepath.Glob(s.Clone + "-threads/*/*"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	_ = filepath.WalkDir(s.Clone+"/.git", func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".lock") {
			t.Errorf("left behind: %s", path)
		}
		return nil
	})
	testrig.Eventually(t, "every session and process to be gone", func() bool {
		return len(proc.Family{Marker: "AGENTS_TMUX_SOCKET=" + s.Socket}.Members()) == 0
	})

	db, err := sql.Open("sqlite3", filepath.Join(s.State, "agents.db"))
	testrig.Must(t, err)
	defer db.Close()
	var verdict string
	if err := db.QueryRow("PRAGMA integrity_check").Scan(&verdict); err != nil || verdict != "ok" {
		t.Errorf("the store: %s, %v", verdict, err)
	}
}

// A scenario is one call that writes, and what must hold once it has been run to its end.
type scenario struct {
	name string
	// victim is the process that is killed, where that is not the call itself.
	victim string
	worker bool
	before func(shop)
	args   string
	// settled waits for what the call set off in other processes.
	settled func(shop) bool
	// repeated are the codes with which the call may be refused when it took effect the first time.
	repeated []string
	check    func(shop)
}

func (sc scenario) run(s shop, env ...string) testrig.Output {
	if sc.worker {
		env = append(env, "AGENTS_PROJECT=shop", "AGENTS_THREAD=api")
	}
	return s.With(env...).Try("- {id: new, brief: b, command: 'true'}", strings.Fields(sc.args)...)
}

// finish runs the call again, and holds that all is as if it had run once.
func (sc scenario) finish(s shop) {
	out := sc.run(s)
	if out.Exit != 0 && !slices.ContainsFunc(sc.repeated, func(code string) bool { return strings.Contains(out.Stdout, fmt.Sprintf("%q", code)) }) {
		s.T.Fatalf("run again: %s", out.Stdout)
	}
	sc.check(s)
	s.windUp()
}

func receiptOnce(what string) func(shop) {
	return func(s shop) { s.wantOnce("the log", s.Agents("log", "shop").Stdout, fmt.Sprintf(`"what":%q`, what)) }
}

var scenarios = []scenario{
	{name: "init", args: "init other --goal another", repeated: []string{"already_exists"}, check: func(s shop) {
		s.wantOnce("the goal", s.Agents("context", "other").Stdout, "another")
	}},
	{name: "propose", args: "propose shop", repeated: []string{"already_exists"}, check: func(s shop) { s.wantStatus("new", "proposed") }},
	{name: "go", args: "go shop web", check: func(s shop) { s.wantStartedOnce("web") }},
	{name: "go that queues", args: "go shop docs", check: func(s shop) {
		s.Agents("accept", "shop", "api", "--evidence", "e")
		s.wantStartedOnce("docs")
	}},
	{name: "report", worker: true, args: "report --status blocked --text second", check: func(s shop) {
		s.wantOnce("the events", s.events(), "blocked: second")
	}},
	{name: "put by a worker", worker: true, args: "inbox put shop --kind note --text noted --key k", check: func(s shop) {
		s.wantOnce("the events", s.events(), "noted")
	}},
	{name: "put", args: "inbox put shop --kind note --text noted --key k", check: receiptOnce("inbox put")},
	{name: "drain", args: "inbox drain shop", check: receiptOnce("inbox drain")},
	{name: "tick", args: "tick shop", check: receiptOnce("report")},
	{name: "ack", args: "ack shop api", check: receiptOnce("ack")},
	{name: "remember", args: "remember shop --text lesson", check: func(s shop) {
		s.wantOnce("the memory", s.Agents("context", "shop").Stdout, "lesson")
		if log := s.Agents("log", "shop").Stdout; !strings.Contains(log, `"remember"`) {
			s.T.Errorf("it has no receipt: %s", log)
		}
	}},
	{name: "stop", args: "stop shop api", check: func(s shop) { s.wantStatus("api", "stopped"); receiptOnce("stop")(s) }},
	{name: "accept", args: "accept shop api --evidence e --verify", check: func(s shop) { s.wantStatus("api", "done"); receiptOnce("accept")(s) }},
	{
		name: "resume", args: "resume shop --reopen",
		before: func(s shop) { s.Tmux("kill-server"); s.wantStatus("api", "orphaned") },
		check:  func(s shop) { s.wantStatus("api", "running") },
	},
	{name: "archive of a thread", args: "archive shop api --confirm yes", check: func(s shop) { s.wantStatus("api", "stopped") }},
	{name: "archive", args: "archive shop --confirm yes", check: func(s shop) { s.wantStatus("api", "stopped") }},
	{
		name: "launcher", victim: "_launch", args: "go shop brief",
		settled: func(s shop) bool { return s.status("brief") == "exited" },
		check:   func(s shop) { s.wantStatus("brief", "exited") },
	},
	{
		name: "runner", victim: "_runner", args: "go shop docs",
		settled: func(s shop) bool {
			s.Agents("accept", "shop", "api", "--evidence", "e")
			return !strings.Contains(s.Try("", "context", "shop").Stdout, `"runner":true`)
		},
		check: func(s shop) { s.wantStartedOnce("docs") },
	},
}
