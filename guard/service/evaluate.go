package service

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"agents/guard/internal/call"
	"agents/guard/internal/formats"
	"agents/guard/internal/ledger"
	"agents/guard/internal/review"
	"agents/guard/internal/rules"
	"agents/guard/internal/shell"
	"agents/guard/internal/wire"
	"agents/internal/fault"
	"agents/internal/store"
)

const (
	// sampleProject is what the Try it page starts on: the built-in rule, in Enforce.
	sampleProject = "try-it"
	// remembered bounds the projects and the sessions in memory. Halted sessions are kept beyond it.
	remembered = 50_000
)

// bench judges calls away from their checkouts.
type bench struct {
	shelf review.Shelf

	loading sync.Mutex // keeps a law that was read before an order from being stored after it
	mu      sync.Mutex
	laws    map[string]*law
	// Histories move to older once there are too many, and are dropped the next time.
	histories, older map[session]*rules.History
}

// law is what one project's calls are judged by.
type law struct {
	file   *rules.File
	stage  rules.Stage
	header string // the stage, as it is sent
}

type session struct {
	project, id string
	trial       bool
}

func newBench(shelf review.Shelf) *bench {
	return &bench{shelf: shelf, laws: map[string]*law{}, histories: map[session]*rules.History{}}
}

// recall halts the sessions that were halted when the service last ran.
func (b *bench) recall(ctx context.Context, l *ledger.Ledger) error {
	halts, err := l.Halted(ctx)
	for _, h := range halts {
		b.histories[session{project: h.Project, id: h.Session}] = &rules.History{Halted: true}
	}
	return err
}

// forget drops what an order has outdated.
func (b *bench) forget(o review.Order) {
	b.loading.Lock()
	defer b.loading.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	if delete(b.laws, o.Project); o.Verb == "release" {
		for _, histories := range []map[session]*rules.History{b.histories, b.older} {
			maps.DeleteFunc(histories, func(s session, _ *rules.History) bool { return s.id == o.Session })
		}
	}
}

// lawOf reads a project's law afresh for a trial, since on one machine the rules file and other programs change it.
func (b *bench) lawOf(ctx context.Context, project string, trial bool) (*law, error) {
	if trial && project == sampleProject {
		return &law{file: rules.BuiltIn(), stage: rules.DefaultStage(rules.Enforce)}, nil
	}
	b.mu.Lock()
	l := b.laws[project]
	b.mu.Unlock()
	if l != nil && !trial {
		return l, nil
	}
	b.loading.Lock()
	defer b.loading.Unlock()
	book, err := b.shelf.Book(ctx, project)
	if err != nil {
		return nil, err
	}
	l = &law{}
	if l.file, err = book.File(); err != nil {
		return nil, err
	}
	if l.stage, err = book.Stage(ctx, book.Ledger); err != nil {
		return nil, err
	}
	header, _ := json.Marshal(l.stage) // plain values always encode
	l.header = string(header)
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.laws) > remembered {
		clear(b.laws)
	}
	b.laws[project] = l
	return l, nil
}

// history returns a session's history. The caller holds mu.
func (b *bench) history(s session) *rules.History {
	h := b.histories[s]
	if h != nil {
		return h
	}
	if h = b.older[s]; h == nil {
		h = &rules.History{}
	}
	if len(b.histories) >= remembered {
		maps.DeleteFunc(b.older, func(_ session, h *rules.History) bool { return !h.Halted })
		maps.Copy(b.histories, b.older)
		b.older, b.histories = b.histories, map[session]*rules.History{}
	}
	b.histories[s] = h
	return h
}

// judge returns the record of a call, and the findings that its caller is told of.
func (b *bench) judge(c call.Call, s session, l *law, dryRun bool) (r ledger.Record, told []ledger.Fired) {
	stage := l.stage
	if dryRun {
		stage = rules.Watching()
	}
	scene := rules.Scene{Root: wire.Root, Home: wire.Home, Temp: []string{"/tmp", "/var/tmp"},
		Rules: func() *rules.File { return l.file }, Allowed: func() []rules.Allow { return l.file.Allows }, TextOnly: c.Agent == ledger.AtCommit}
	fire := func(f rules.Finding) {
		r.Fired = append(r.Fired, ledger.Fired{Finding: f, Refused: stage.Refuses(f.Rule)})
		r.Refused = r.Refused || stage.Refuses(f.Rule)
	}
	for _, f := range rules.Judge(c, &scene) {
		fire(f)
	}
	if s.id == "" {
		return r, r.Fired
	}
	fingerprint, refuses := rules.Fingerprint(c), stage.Refuses(rules.LoopRule)
	b.mu.Lock()
	defer b.mu.Unlock()
	switch history := b.history(s); {
	case history.Halted && refuses: // one loop is one flag, however often the session tries again
		r.Refused = true
		return r, append(slices.Clone(r.Fired), ledger.Fired{Finding: rules.LoopFinding(c), Refused: true})
	case r.Refused || history.Halted && dryRun:
	case history.Count(c, fingerprint, refuses):
		fire(rules.LoopFinding(c))
		r.Halts = refuses
	}
	return r, r.Fired
}

// admit lets in a hook with the API key, or one of the dashboard's pages, which may only make trials.
func (s *Server) admit(r *http.Request) (fromPage bool, err error) {
	if s.team == nil || r.Header.Get("X-CSRF-Token") != "" {
		_, err = s.gate.browser(r)
		return true, err
	}
	if err = s.gate.hook(r); err == nil && (s.team.Rate > 0 || !wire.IsLoopback(peer(r))) && !s.team.verdicts.take(r) {
		err = tooMany()
	}
	return false, err
}

func (s *Server) evaluate(w http.ResponseWriter, r *http.Request) error {
	fromPage, err := s.admit(r)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	req, c, err := wire.Decode(string(body))
	if err != nil {
		return fault.New(fault.InvalidInput, "%s", rules.Safe(err.Error())).WithFix(`send JSON such as {"tool_name":"Bash","arguments":{"command":"ls"}}`)
	}
	answer := wire.Answer{Decision: "allow"}
	at := session{project: req.Project, id: strings.Clone(rules.Safe(req.Session)), trial: fromPage || req.Origin == "page"}
	if s.team != nil && (!at.trial || at.project != sampleProject) {
		if at.project = strings.Clone(s.team.label(req.Project)); at.project == wire.Unlabelled {
			answer.Warnings = append(answer.Warnings, fmt.Sprintf("project_name is missing or misses the pattern %s, so the call is counted as %s", s.team.pattern, wire.Unlabelled))
		}
	}
	l, err := s.bench.lawOf(r.Context(), at.project, at.trial)
	if err != nil {
		return err
	}
	if c.Script != "" {
		if err := shell.Read(&c, shell.Setting{Home: wire.Home, Temp: "/tmp"}); err != nil {
			answer.Warnings = append(answer.Warnings, rules.Safe(err.Error()))
		}
	}
	record, told := s.bench.judge(c, at, l, req.DryRun)
	if !at.trial { // a trial's flags would count towards Ready
		record.When, record.Project, record.Session = store.Now(), at.project, at.id
		answer.Warnings = append(answer.Warnings, nameCaller(&record, req)...)
		if s.team.recorder.add(record) != nil {
			answer.Warnings = append(answer.Warnings, "the call could not be recorded")
		}
	}
	if answer.Stage = l.stage.Name(); len(told) > 0 {
		f := told[max(0, slices.IndexFunc(told, func(f ledger.Fired) bool { return f.Refused }))]
		if answer.Rule, answer.Reason, answer.Fix, answer.WouldRefuse = f.Rule, f.Reason(), &f.Fix, !f.Refused; f.Refused {
			answer.Decision = "deny"
		}
	}
	if req.Explain {
		answer.Explanation = why(answer.Rule)
	}
	w.Header().Set(wire.StageHeader, l.header)
	writeJSON(w, http.StatusOK, answer)
	return nil
}

// nameCaller keeps only an agent that is known and a developer that is a hash, so that no one's name is ever stored.
func nameCaller(record *ledger.Record, req wire.Request) (warnings []string) {
	record.Agent, record.Developer = "other", wire.Anonymous
	if agent, known := formats.Find(req.Agent); known {
		record.Agent = agent.Name
	} else if req.Agent == ledger.AtCommit {
		record.Agent = ledger.AtCommit
	}
	if len(req.Developer) == 12 && strings.Trim(req.Developer, "0123456789abcdef") == "" {
		record.Developer = strings.Clone(req.Developer)
	} else if cmp.Or(req.Developer, wire.Anonymous) != wire.Anonymous {
		warnings = append(warnings, "developer is not 12 hex digits, so the call is counted as "+wire.Anonymous)
	}
	return warnings
}

// why says in a plain sentence what a rule is for.
func why(rule string) string {
	switch rules.FamilyOf(rule) {
	case "":
		return "No rule has anything against this call."
	case rules.Credential:
		return "A key that reaches a file or a command ends up in history and logs, where it can no longer be taken back."
	case rules.HookProtection:
		return "A guard that an agent can switch off guards nothing, so only a person may change it."
	case rules.Destructive:
		return "Git and the disk keep no copy of what this would destroy, so a mistake cannot be undone."
	case rules.Architecture:
		return "The project keeps this code free of that dependency, so that it can be tested and changed on its own."
	case rules.Loop:
		return "An agent that repeats itself is stuck, and spends tokens until a person looks."
	}
	return "A worker keeps to its own worktree and branch, so that threads cannot undo each other's work."
}
