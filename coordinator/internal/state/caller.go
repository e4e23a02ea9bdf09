package state

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agents/coordinator/internal/records"
	"agents/internal/fault"
	"agents/internal/proc"
	"agents/sessions/engines"
)

// Identify describes the caller, in case it is or becomes a lead.
func Identify() records.Lead {
	me := records.Lead{Session: os.Getenv("CODEX_THREAD_ID"), Pane: os.Getenv("TMUX_PANE"), Codex: engines.CallingCodex()}
	var serverPID int
	if me.Pane != "" {
		// TMUX is "socket,pid,session". The pid tells a pane from one with the same id after a restart.
		socket, rest, _ := strings.Cut(os.Getenv("TMUX"), ",")
		pid, _, _ := strings.Cut(rest, ",")
		me.Server = socket + "," + pid
		serverPID, _ = strconv.Atoi(pid)
	}
	for ancestor := range proc.Ancestors() {
		if ancestor.PID == serverPID { // a person at a pane's own shell, who lives as long as that does
			break
		}
		me.Process = ancestor.ID
		program := programName(ancestor.PID)
		if ancestor.PID <= 2 && (me.Session != "" || program == "bwrap") { // the top of a sandbox's own process table
			me.Process, me.Session = proc.ID{}, cmp.Or(me.Session, os.Getenv("CLAUDE_CODE_SESSION_ID"))
			break
		}
		if !slices.Contains([]string{"sh", "bash", "dash", "zsh", "fish", "ksh", "ash", "csh", "tcsh", "nu", "pwsh", "busybox"}, program) {
			break
		}
	}
	return me
}

func programName(pid int) string {
	args := proc.Args(pid)
	if len(args) == 0 {
		return ""
	}
	return strings.TrimPrefix(filepath.Base(args[0]), "-") // a login shell starts with a dash
}

// Who names the caller in a receipt.
func (p *Project) Who() string {
	switch me := p.Me(); {
	case p.Actor != "":
		return p.Actor
	case p.Record.Lead.Is(me):
		return "lead (" + me.String() + ")"
	default:
		return "user (" + me.String() + ")"
	}
}

// CheckNotDeposed refuses a lead that another has taken over from. Anyone else may be a person in another terminal.
func (p *Project) CheckNotDeposed() error {
	me := p.Me()
	if p.Record.Lead.Is(me) || !slices.ContainsFunc(p.Record.Deposed, func(old records.Lead) bool { return old.Is(me) && old.Live() }) {
		return nil
	}
	return fault.New(fault.NotCoordinator, "another lead (%s) has taken over %s", p.Record.Lead, p.Slug).
		WithFix("leave the project to it, or ask the user whether to run: agents resume %s --takeover --confirm WORDS", p.Slug)
}

// CheckInCharge is for the verbs that move a project on.
func (p *Project) CheckInCharge() error {
	if p.Record.Archived {
		return fault.New(fault.WrongState, "project %s is archived", p.Slug).WithFix("start another with agents init")
	}
	return p.CheckNotDeposed()
}
