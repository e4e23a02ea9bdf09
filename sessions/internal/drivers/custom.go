package drivers

import (
	"regexp"
	"strings"

	"agents/sessions/engines"
	"agents/threads"
)

// patternRows is how many rows at the foot of the screen the patterns see, blank ones aside.
const patternRows = 12

// MessageEnd begins the mark that closes each message to a worker.
const MessageEnd = "[end of "

// custom drives a shell command, or an engine from config.toml. With no patterns its screen is never read.
func custom(e threads.Engine) Driver {
	d := Driver{launch: launchCustom}
	if p := (patterns{compile(e.Busy), compile(e.Idle), compile(e.Waiting), compile(e.Error)}); p != (patterns{}) {
		d.Look = func(s Screen) Sight { return p.look(e, s) }
	}
	return d
}

func launchCustom(s Start) (Launch, error) {
	argv := s.program()
	if s.Engine.Kind == engines.Custom {
		fill := strings.NewReplacer("{prompt}", s.Prompt, "{brief_file}", s.Folder.Brief(), "{model}", s.Engine.Model)
		for i := range argv {
			argv[i] = fill.Replace(argv[i])
		}
	}
	return Launch{Argv: append(argv, s.args()...)}, nil
}

// patterns are the engine's from config.toml, which Resolve has checked. One that is not set is nil.
type patterns struct{ busy, idle, waiting, failure *regexp.Regexp }

func compile(expr string) *regexp.Regexp {
	if expr == "" {
		return nil
	}
	re, _ := regexp.Compile("(?m)" + expr)
	return re
}

func (p patterns) look(e threads.Engine, s Screen) (sight Sight) {
	rows := lastRows(s.rows, patternRows)
	foot := strings.Join(rows, "\n")
	// at is where the last match ends. Programs that only print leave older ones standing above.
	at := func(re *regexp.Regexp) int {
		if re == nil {
			return -1
		}
		matches := re.FindAllStringIndex(foot, -1)
		if matches == nil {
			return -1
		}
		return matches[len(matches)-1][1]
	}
	rowAt := func(end int) string { return rows[strings.Count(foot[:end], "\n")] }
	busy, idle, waiting, failure := at(p.busy), at(p.idle), at(p.waiting), at(p.failure)
	if failure > busy && !strings.Contains(squash(foot[failure:]), squash(MessageEnd)) { // or it is an earlier turn's
		sight.Cause = causeOf(rowAt(failure))
	}
	if waiting > max(busy, idle) {
		sight.Dialog = &Dialog{Title: rowAt(waiting), Allow: e.AllowKey, Deny: e.DenyKey, Whole: foot, rows: rows}
	} else {
		sight.Busy = busy >= 0
		sight.Leftover = sight.Busy && idle > busy && !strings.Contains(foot[idle:], "\n")
		sight.Box = sight.Busy || idle >= 0 || p.idle == nil && foot != ""
	}
	return sight
}
