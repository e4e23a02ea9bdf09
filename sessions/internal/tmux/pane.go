package tmux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// tagOption marks a pane as ours. Names can be changed and ids come round again; the tag does neither.
const tagOption = "@agents_run"

// Each variable costs tmux time for each pane, so only a dead pane is asked how it ended. The session's name comes
// last, as the one field that a person chooses.
const paneFormat = "#{pane_id}\t#{pane_pid}\t#{?pane_dead,1\t#{pane_dead_status}\t#{pane_dead_signal},0\t\t}\t" +
	"#{" + tagOption + "}\t#{session_name}"

// Pane is a row of list-panes.
type Pane struct {
	ID       string
	PID      int
	Dead     bool
	ExitCode int // of a dead pane
	Tag      string
	Session  string
}

func parsePane(line string) (Pane, bool) {
	f := strings.SplitN(line, "\t", 7)
	if len(f) < 7 {
		return Pane{}, false
	}
	p := Pane{ID: f[0], Dead: f[2] == "1", Tag: f[5], Session: f[6]}
	p.PID, _ = strconv.Atoi(f[1])
	p.ExitCode, _ = strconv.Atoi(f[3])
	if f[3] == "" {
		signal, _ := strconv.Atoi(f[4])
		p.ExitCode = 128 + signal
	}
	return p, true
}

// Panes lists every pane on the server.
func (s Server) Panes(ctx context.Context) ([]Pane, error) {
	out, err := s.runOnAnyServer(ctx, []string{"list-panes", "-a", "-F", paneFormat})
	if err != nil && !says(err, "no current target") { // said by a server with no sessions
		return nil, err
	}
	var panes []Pane
	for line := range strings.SplitSeq(out, "\n") {
		if p, ok := parsePane(line); ok {
			panes = append(panes, p)
		}
	}
	return panes, nil
}

// Session is a session to be made.
type Session struct {
	Name string
	Tag  string
	// Dir is where panes that a person adds will start. The command must change to it by itself.
	Dir string
	// Command is run directly, with no shell, provided that it has two words or more.
	Command []string
	// Remain keeps the pane, with its last screen, once the command has ended.
	Remain bool
}

// NewSession starts a detached session, and the server if need be. If the name is taken it adds "~2", "~3" and so on.
func (s Server) NewSession(ctx context.Context, want Session) (Pane, error) {
	if err := os.MkdirAll(filepath.Dir(s.Socket), 0o700); err != nil {
		return Pane{}, err
	}

	pane, err := s.newSession(ctx, want, want.Name)
	for attempt := 2; says(err, "duplicate session") && attempt < 100; attempt++ {
		pane, err = s.newSession(ctx, want, want.Name+"~"+strconv.Itoa(attempt))
	}
	return pane, err
}

func (s Server) newSession(ctx context.Context, want Session, name string) (Pane, error) {
	remain := "off"
	if want.Remain {
		remain = "on"
	}
	create := []string{
		"new-session", "-d", "-P", "-F", paneFormat, "-s", name, "-x", "160", "-y", "50",
		"-c", strings.ReplaceAll(want.Dir, "#", "##"), "--",
	}

	// One call, so that the user's own options get no moment in which to destroy it.
	target := "=" + name + ":"
	out, err := s.runOnAnyServer(ctx,
		append(create, want.Command...),
		[]string{"set-option", "-t", target, "destroy-unattached", "off"},
		[]string{"set-option", "-p", "-t", target, "remain-on-exit", remain},
		[]string{"set-option", "-p", "-t", target, tagOption, want.Tag},
		[]string{"set-option", "-t", target, "@agents", want.Name},
	)
	if err != nil {
		return Pane{}, err
	}

	for line := range strings.SplitSeq(out, "\n") {
		if p, ok := parsePane(line); ok {
			p.Tag = want.Tag
			return p, nil
		}
	}
	return Pane{}, fmt.Errorf("tmux new-session at %s made no pane: %q", s.Socket, out)
}

// Kill closes a pane if it still has its tag. Its session goes with it, unless a person has added panes.
func (s Server) Kill(ctx context.Context, p Pane) error {
	hasTag := "#{==:#{" + tagOption + "}," + p.Tag + "}"
	_, err := s.runOnAnyServer(ctx, []string{"if-shell", "-F", "-t", p.ID, hasTag, "kill-pane -t " + p.ID})
	if errors.Is(err, ErrNoServer) || exiting(err) || says(err, "can't find") {
		return nil
	}
	return err
}
