package guard

import (
	"os"

	"agents/guard/internal/call"
	"agents/guard/internal/disk"
	"agents/guard/internal/rules"
	"agents/guard/internal/shell"
	"agents/internal/fault"
)

// Verdict is every rule that fired on a call.
type Verdict []rules.Fired

// Refusal returns the first finding that refuses.
func (v Verdict) Refusal() (Finding, bool) {
	for _, f := range v {
		if f.Refused {
			return f.Finding, true
		}
	}
	return Finding{}, false
}

// refuses reports whether a rule refuses here, given the stage and this machine's mode.
func (s *Site) refuses(rule string) bool {
	if s.settings.Mode == modeObserve {
		return rules.Watching().Refuses(rule)
	}
	return s.stage.Refuses(rule)
}

func (s *Site) verdict(findings ...Finding) Verdict {
	v := make(Verdict, len(findings))
	for i, f := range findings {
		v[i] = rules.Fired{Finding: f, Refused: s.refuses(f.Rule)}
	}
	return v
}

// judge fills in what a call's command line would do, and applies the rules.
// The error says what of that line could not be read; the verdict on the rest stands beside it.
func (s *Site) judge(c *call.Call) (v Verdict, unread error) {
	scene := &s.scene
	scene.Disk = scene.Disk.Remembering()
	if c.Script != "" {
		unread = shell.Read(c, shell.Setting{Disk: scene.Disk, Home: scene.Home, Temp: scene.Temp[0], Location: scene.Here, Getenv: os.Getenv})
	}
	return s.verdict(rules.Judge(*c, scene)...), unread
}

// CheckCommand judges a command line as the hook would, and records nothing.
// An error says what could not be checked; the verdict of the other rules stands beside it.
func (s *Site) CheckCommand(command string) (Verdict, error) {
	v, unread := s.judge(&call.Call{Dir: s.dir, Script: command})
	if unread != nil {
		unread = fault.New(fault.InvalidInput, "%w", unread).WithFix("check its quotes and brackets")
	}
	return v, join(s.checkRules(), s.faults, unread)
}

// CheckFile is CheckCommand for writing content to path afresh.
func (s *Site) CheckFile(path, content string) (Verdict, error) {
	scene := s.scene
	scene.TextOnly = true
	c := call.Call{Changes: []call.Change{{Op: call.Write, Path: disk.Join(s.dir, path), Text: content, Before: new("")}}}
	return s.verdict(rules.Judge(c, &scene)...), join(s.checkRules(), s.faults)
}
