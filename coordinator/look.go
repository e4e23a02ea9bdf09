package coordinator

import (
	"context"
	"slices"

	"agents/coordinator/internal/records"
	"agents/internal/fault"
	"agents/threads"
	"agents/threads/worktree"
)

// Overview returns the threads of every project, less the archived, true as of this call.
func (c *Coordinator) Overview(ctx context.Context) ([]*View, error) {
	board, err := c.reconcileAll(ctx, "")
	return views(board), err
}

// Overview returns the project's threads, true as of this call. Archived ones are among them if all is set,
// or if the whole project is archived.
func (p *Project) Overview(ctx context.Context, all bool) ([]*View, error) {
	board, err := p.board(ctx, all)
	return views(board), err
}

func (p *Project) board(ctx context.Context, all bool) ([]sighted, error) {
	board, err := p.reconcile(ctx)
	if err != nil || !all && !p.record.Archived {
		return board, err
	}
	ts, err := records.Threads(ctx, p.db, p.Slug)
	for _, t := range slices.DeleteFunc(ts, func(t *threads.Thread) bool { return !t.Archived }) {
		board = append(board, sighted{Thread: t})
	}
	return board, err
}

// Read returns the last lines of a thread's pane, also after it has ended.
func (p *Project) Read(ctx context.Context, id threads.ID, lines int) (string, error) {
	t, err := records.LoadThread(ctx, p.db, p.Slug, id)
	if err != nil {
		return "", err
	}
	if t.Run == nil {
		return "", p.notOpened(t)
	}
	return p.host(t).Read(ctx, t, lines)
}

// Diff returns a thread's change against its base, uncommitted work included.
func (p *Project) Diff(ctx context.Context, id threads.ID, withPatch bool) (worktree.Change, error) {
	s, err := p.reconcileOne(ctx, id)
	if err != nil {
		return worktree.Change{}, err
	}
	if s.Checkout == nil || s.Checkout.Start == "" {
		return worktree.Change{}, p.notOpened(s.Thread)
	}
	return p.host(s.Thread).Diff(ctx, s.Thread, withPatch)
}

func (p *Project) notOpened(t *threads.Thread) error {
	err := fault.New(fault.WrongState, "%s is %s, and has not been opened", t.ID, t.Status)
	if t.Status == threads.Queued {
		return err.WithFix("it opens by itself when its turn comes: agents wait %s", p.Slug)
	}
	return err.WithFix("agents go %s %s", p.Slug, t.ID)
}
