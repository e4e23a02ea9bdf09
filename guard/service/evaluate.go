package service

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"agents/guard/internal/formats"
	"agents/guard/internal/ledger"
	"agents/guard/internal/rules"
	"agents/guard/internal/shell"
	"agents/guard/internal/wire"
	"agents/internal/fault"
	"agents/internal/store"
)

// admit lets in a hook with the API key, or one of the dashboard's pages, which may only make trials.
func (s *Server) admit(r *http.Request) (fromPage bool, err error) {
	if s.team == nil || r.Header.Get("X-CSRF-Token") != "" {
		_, err = s.gate.browser(r)
		return true, err
	}
	if err = s.gate.hook(r); err == nil && (s.team.Rate > 0 || !peer(r).IsLoopback()) {
		err = s.team.verdicts.admit(r, true)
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
	l, err := s.judge.lawOf(r.Context(), at.project, at.trial)
	if err != nil {
		return err
	}
	if c.Script != "" {
		if err := shell.Read(&c, shell.Setting{Home: wire.Home, Temp: "/tmp"}); err != nil {
			answer.Warnings = append(answer.Warnings, rules.Safe(err.Error()))
		}
	}
	record, told := s.judge.decide(c, at, l, req.DryRun)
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
