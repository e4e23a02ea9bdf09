package coordinator

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agents/coordinator/internal/records"
	"agents/internal/fault"
	"agents/internal/proc"
	"agents/sessions/engines"
)

// identify describes the caller, in case it is or becomes a lead.
func identify() records.Lead {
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

// who names the caller in a receipt.
func (p *Project) who() string {
	switch me := p.me(); {
	case p.actor != "":
		return p.actor
	case p.record.Lead.Is(me):
		return "lead (" + me.String() + ")"
	default:
		return "user (" + me.String() + ")"
	}
}

// checkNotDeposed refuses a lead that another has taken over from. Anyone else may be a person in another terminal.
func (p *Project) checkNotDeposed() error {
	me := p.me()
	if p.record.Lead.Is(me) || !slices.ContainsFunc(p.record.Deposed, func(old records.Lead) bool { return old.Is(me) && old.Live() }) {
		return nil
	}
	return fault.New(fault.NotCoordinator, "another lead (%s) has taken over %s", p.record.Lead, p.Slug).
		WithFix("leave the project to it, or ask the user whether to run: agents resume %s --takeover --confirm WORDS", p.Slug)
}

// checkInCharge is for the verbs that move a project on.
func (p *Project) checkInCharge() error {
	if p.record.Archived {
		return fault.New(fault.WrongState, "project %s is archived", p.Slug).WithFix("start another with agents init")
	}
	return p.checkNotDeposed()
}

// needConfirm refuses unless the user's words were given.
func needConfirm(words, why string) error {
	if strings.ContainsFunc(words, isVisible) {
		return nil
	}
	return fault.New(fault.ConfirmRequired, "%s", why).WithFix("ask the user, then pass their words as --confirm")
}

func isVisible(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) }
