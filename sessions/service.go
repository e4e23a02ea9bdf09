package sessions

import (
	"context"

	"agents/internal/build"
	"agents/sessions/internal/environ"
	"agents/sessions/internal/tmux"
	"agents/threads"
)

// StartService runs this program with args in a tmux session of its own, which closes when it exits.
func StartService(ctx context.Context, run threads.Run, name string, args ...string) (threads.Run, error) {
	self, err := build.Self()
	if err != nil {
		return run, err
	}
	return startPane(ctx, run, tmux.Session{Name: name, Dir: "/", Command: append([]string{self}, args...)})
}

// EndService ends such a session, with its processes.
func EndService(ctx context.Context, run threads.Run) error {
	_, err := endRun(ctx, run, func(tmux.Pane) {})
	return err
}

// ServiceEnv is the part of a caller's environment that a service may take on.
func ServiceEnv(callers []string) []string { return environ.Inheritable(callers) }
