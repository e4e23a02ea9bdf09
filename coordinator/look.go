package coordinator

import (
	"context"
	"slices"

	"agents/coordinator/internal/landing"
	"agents/coordinator/internal/listing"
	"agents/coordinator/internal/records"
	"agents/coordinator/internal/state"
	"agents/internal/store"
	"agents/sessions"
	"agents/threads"
	"agents/threads/worktree"
)

// Overview returns the threads of every project, less the archived, true as of this call.
func (c *Coordinator) Overview(ctx context.Context) ([]*View, error) {
	board, err := c.state.Reconcile(ctx, state.Scope{})
	return views(board), err
}

// Overview returns the project's threads, true as of this call. Archived ones are among them if all is set,
// or if the whole project is archived.
func (p *Project) Overview(ctx context.Context, all bool) ([]*View, error) {
	board, err := p.board(ctx, all)
	return views(board), err
}

// PrintOverview is the Overview of one project, or with no slug of all, as the lines that row makes. It is quicker
// where many threads are finished, since it keeps their lines. So row must never vary.
func (c *Coordinator) PrintOverview(
	ctx context.Context, slug threads.Slug, all bool, row func(*View) ([]byte, error),
) ([][]byte, error) {
	printer := listing.Printer(func(s state.Observed) ([]byte, error) { return row(view(s)) })
	if slug == "" {
		return listing.Rows(ctx, c.state, "", printer)
	}

	p, err := c.Project(ctx, slug)
	if err != nil {
		return nil, err
	}
	if !p.listsArchived(all) {
		return listing.Rows(ctx, c.state, slug, printer)
	}
	board, err := p.board(ctx, all)
	if err != nil {
		return nil, err
	}
	return printer.All(board)
}

// View returns one thread, archived or not, true as of this call.
func (p *Project) View(ctx context.Context, id threads.ID) (*View, error) {
	s, err := p.state.Observe(ctx, id)
	if err != nil {
		return nil, err
	}
	return view(s), nil
}

func (p *Project) listsArchived(all bool) bool { return all || p.state.Record().Archived }

func (p *Project) board(ctx context.Context, all bool) (state.Board, error) {
	board, err := p.state.Reconcile(ctx, state.Scope{})
	if err != nil || !p.listsArchived(all) {
		return board, err
	}
	return p.withArchived(ctx, board)
}

// withArchived returns a new board, with the project's archived threads at its end. Each thread is on it once, even if
// it has been archived since the board was made.
func (p *Project) withArchived(ctx context.Context, board state.Board) (state.Board, error) {
	ts, err := records.Archived(ctx, p.state.Records.DB, p.Slug)
	archived := map[threads.ID]bool{}
	for _, t := range ts {
		archived[t.ID] = true
	}

	board = slices.DeleteFunc(slices.Clone(board), func(s state.Observed) bool { return archived[s.ID] })
	for _, t := range ts {
		board = append(board, state.Observed{Thread: t})
	}
	return board, err
}

// Read returns the last lines of a thread's pane, also after it has ended.
func (p *Project) Read(ctx context.Context, id threads.ID, lines int) (string, error) {
	t, err := p.state.Records.Thread(ctx, id)
	if err != nil {
		return "", err
	}
	if t.Run == nil {
		return "", notOpened(t)
	}
	return p.state.Hosts.Of(t).Read(ctx, t, lines)
}

// Screen returns a thread's screen as tmux draws it. It is the worker's output, control codes included.
func (p *Project) Screen(ctx context.Context, id threads.ID) (string, error) {
	t, err := p.state.Records.Thread(ctx, id)
	if err != nil {
		return "", err
	}
	if t.Run == nil {
		return "", notOpened(t)
	}
	return p.state.Hosts.Of(t).Screen(ctx, t)
}

// Diff returns a thread's change against its base, uncommitted work included, or else what it landed.
func (p *Project) Diff(ctx context.Context, id threads.ID, options worktree.DiffOptions) (worktree.Change, error) {
	s, err := p.state.Observe(ctx, id)
	if err != nil {
		return worktree.Change{}, err
	}
	if !s.Started() {
		return worktree.Change{}, notOpened(s.Thread)
	}

	change, err := p.diff(ctx, s.Thread, options)
	if err == nil && s.LandedCommit() != "" && !s.Checkout.Removed && s.Seen.Pane != sessions.PaneUnknown {
		work, _ := p.state.Hosts.Of(s.Thread).Work(ctx, s.Thread) // what landed is known without it
		change.Mark(work.Uncommitted)
	}
	return change, err
}

// diff asks the thread's machine, except for a landed thread, whose work is in the user's clone.
func (p *Project) diff(ctx context.Context, t *threads.Thread, options worktree.DiffOptions) (worktree.Change, error) {
	if t.LandedCommit() == "" {
		return p.state.Hosts.Of(t).Diff(ctx, t, options)
	}

	clone, err := worktree.Of(t).CloneFor(ctx, options)
	if err != nil {
		return worktree.Change{}, err
	}
	from, to, err := landing.LandedRangeIn(ctx, clone, t)
	if err != nil {
		return worktree.Change{}, err
	}
	change, err := worktree.Of(t).DiffLanded(ctx, t.Landed.Head, from, to, options)
	change.Redact(sessions.Redactor(p.state.Files.Thread(t.ID)))
	return change, err
}

// Receipts returns the project's, oldest first.
func (p *Project) Receipts(ctx context.Context) (store.Pages[store.Receipt], error) {
	if _, err := p.state.Reconcile(ctx, state.Scope{}); err != nil {
		return nil, err
	}
	return records.Receipts(ctx, p.state.Records.DB, p.Slug)
}

// LatestReceipts returns the last n receipts on record, newest first: of a thread, or with no id of a project, or with
// no slug of all projects.
func (c *Coordinator) LatestReceipts(
	ctx context.Context, slug threads.Slug, id threads.ID, n int,
) ([]store.Receipt, error) {
	return records.LatestReceipts(ctx, c.state.DB, slug, id, n)
}
