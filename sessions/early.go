package sessions

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"agents/internal/config"
	"agents/sessions/internal/tmux"
	"agents/threads"
)

// EarlyPanes is a listing of the default tmux server that goes on while a verb opens and reads the record. tmux is
// the slowest part of a look. The first survey of that server uses it. A nil one holds nothing.
type EarlyPanes struct {
	socket string
	wait   func() ([]tmux.Pane, error)
	cancel context.CancelFunc
	used   atomic.Bool
}

// ListPanesEarly begins that listing, unless no thread runs on this machine. The caller closes it.
func ListPanesEarly(ctx context.Context, home config.Home) *EarlyPanes {
	if !threads.AnyLauncher(home) {
		return nil
	}

	e := &EarlyPanes{socket: DefaultSocket()}
	ctx, e.cancel = context.WithCancel(ctx)
	e.wait = sync.OnceValues(func() ([]tmux.Pane, error) { return listPanes(ctx, e.socket) })
	go e.wait() //nolint:errcheck // the survey calls it again
	return e
}

// Close ends a listing that was not needed.
func (e *EarlyPanes) Close() error {
	if e != nil {
		e.cancel()
		_, _ = e.wait()
	}
	return nil
}

// list is listPanes for a survey of these threads.
func (e *EarlyPanes) list(ctx context.Context, socket string, ts []*threads.Thread) ([]tmux.Pane, error) {
	if e == nil || e.socket != socket || e.used.Swap(true) {
		return listPanes(ctx, socket)
	}
	panes, err := e.wait()
	if err != nil {
		return nil, err
	}

	// The record is the newer of the two, so a pane that is missing may have been opened between them.
	listed := make(map[string]bool, len(panes))
	for _, pane := range panes {
		listed[pane.Tag] = true
	}
	missing := func(t *threads.Thread) bool {
		return t.Live() && t.Run != nil && t.Run.Socket == socket && !listed[t.Run.Token]
	}
	if slices.ContainsFunc(ts, missing) {
		return listPanes(ctx, socket)
	}
	return panes, nil
}
