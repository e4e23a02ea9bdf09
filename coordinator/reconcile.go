package coordinator

import (
	"context"
	"slices"

	"agents/coordinator/internal/records"
	"agents/inbox"
	"agents/internal/atomicfile"
	"agents/internal/fault"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/internal/text"
	"agents/sessions"
	"agents/threads"
)

// sighted is a thread as of this call.
type sighted struct {
	*threads.Thread
	seen sessions.Sighting
	// unfiled are the events that a caller who may not record found.
	unfiled []inbox.Event
}

// reconcile brings the project's current threads up to date with their mailboxes, tmux and git.
func (p *Project) reconcile(ctx context.Context) ([]sighted, error) {
	return p.reconcileAll(ctx, p.Slug)
}

// reconcileAll is reconcile for one project, or for all of them with an empty slug.
func (c *Coordinator) reconcileAll(ctx context.Context, slug threads.Slug) ([]sighted, error) {
	revision, err := records.Revision(ctx, c.db)
	if err != nil {
		return nil, err
	}
	// The record is read before tmux is, so a thread that it calls running had its pane by then.
	ts, err := records.Current(ctx, c.db, slug)
	if err != nil {
		return nil, err
	}
	board, err := c.survey(ctx, ts)
	if err != nil {
		return nil, err
	}
	// Another verb may have taken in letters that we then did not find.
	newer, err := records.ChangedSince(ctx, c.db, revision)
	if err != nil {
		return nil, err
	}
	for _, t := range newer {
		if i := slices.IndexFunc(ts, func(old *threads.Thread) bool { return old.ID == t.ID && old.Project == t.Project }); i >= 0 {
			board[i].Thread = t
		}
	}
	for start, end := 0, 0; start < len(board); start = end {
		for end < len(board) && board[end].Project == board[start].Project {
			end++
		}
		if err := c.record(ctx, board[start:end]); err != nil {
			return nil, err
		}
	}
	return board, nil
}

// reconcileOne looks at one thread alone, which may be archived.
func (p *Project) reconcileOne(ctx context.Context, id threads.ID) (sighted, error) {
	t, err := records.LoadThread(ctx, p.db, p.Slug, id)
	if err != nil {
		return sighted{}, err
	}
	board, err := p.survey(ctx, []*threads.Thread{t})
	if err != nil {
		return sighted{}, err
	}
	if board[0].Thread, err = records.LoadThread(ctx, p.db, p.Slug, id); err == nil {
		err = p.settleAll(ctx, board)
	}
	return board[0], err
}

// record settles the threads of one project, finishes what killed verbs began, and sees to its runner.
func (c *Coordinator) record(ctx context.Context, board []sighted) error {
	p, err := c.Project(ctx, board[0].Project)
	if err != nil {
		return err
	}
	if err := p.settleAll(ctx, board); err != nil || c.looksOnly {
		return err
	}
	for i := range board {
		s := &board[i]
		if s.Intent == nil || s.seen.Pane == sessions.PaneUnknown {
			continue
		}
		if release := lock.Try(p.folder(s.ID).Lock()); release != nil { // free, so the verb that began it has died
			if _, err = p.finishIntent(ctx, s.ID); err == nil {
				*s, err = p.reconcileOne(ctx, s.ID)
			}
			release()
			if fault.Is(err, fault.HostUnreachable) { // it was lost just now, and the intent keeps
				s.seen = sessions.Sighting{Pane: sessions.PaneUnknown, Why: fault.From(err)}
			} else if err != nil {
				return err
			}
		}
	}
	return p.noticeDeadRunner(ctx, besidesNamed(ctx, board))
}

// settleAll settles each thread in memory. Only those that changed are then settled again, for good, under the
// store's write lock: an idle project is never written to.
func (p *Project) settleAll(ctx context.Context, board []sighted) error {
	var changed []*sighted
	for i := range board {
		s := &board[i]
		if found := settle(s.Thread, s.seen, p.folder(s.ID), store.Now()); found.changed {
			s.unfiled, changed = found.events, append(changed, s)
		}
	}
	if len(changed) == 0 || p.looksOnly {
		return nil
	}
	settled := make([]*threads.Thread, len(changed))
	err := p.write(ctx, func(tx store.Querier) (err error) {
		for i, s := range changed {
			if settled[i], err = p.settleInStore(ctx, tx, s.ID, s.seen); err != nil {
				return err
			}
		}
		return nil
	})
	if fault.Is(err, fault.DiskFull) {
		return nil // what was seen is true all the same, and the letters wait
	} else if err != nil {
		return err
	}
	for i, s := range changed {
		s.Thread, s.unfiled = settled[i], nil
		p.host(s.Thread).Discard(s.Thread, s.seen.Letters)
	}
	return nil
}

func (p *Project) settleInStore(ctx context.Context, tx store.Querier, id threads.ID, seen sessions.Sighting) (*threads.Thread, error) {
	t, err := records.LoadThread(ctx, tx, p.Slug, id)
	if err != nil {
		return nil, err
	}
	letters := seen.Letters
	seen.Letters = nil
	for _, letter := range letters {
		if isNew, err := inbox.Take(ctx, tx, letter.Name); err != nil {
			return nil, err
		} else if isNew {
			seen.Letters = append(seen.Letters, letter)
		}
	}
	return t, p.keep(ctx, tx, t, settle(t, seen, p.folder(id), store.Now()))
}

// keep saves a thread with what was found.
func (p *Project) keep(ctx context.Context, tx store.Querier, t *threads.Thread, found findings) error {
	for path, content := range found.files {
		if err := atomicfile.Write(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	filedNow := map[string]bool{}
	for _, event := range found.events {
		filed, err := p.fileEvent(ctx, tx, &event)
		if err != nil {
			return err
		}
		filedNow[event.Key] = filedNow[event.Key] || filed
	}
	for _, pending := range found.receipts {
		if pending.key != "" && !filedNow[pending.key] {
			continue
		}
		delete(filedNow, pending.key)
		if _, err := p.receipt(ctx, tx, pending.Receipt); err != nil {
			return err
		}
	}
	return records.SaveThread(ctx, tx, t)
}

// fileEvent files an event unless its key was filed before. A long text goes to a file.
func (p *Project) fileEvent(ctx context.Context, tx store.Querier, e *inbox.Event) (bool, error) {
	if len(e.Text) > maxInline {
		whole := []byte(e.Text)
		e.Text, e.File = text.Clip(e.Text, maxInline), p.file("events", digest(whole)+".txt")
		if err := atomicfile.Write(e.File, whole, 0o600); err != nil {
			return false, err
		}
	}
	return inbox.File(ctx, tx, string(p.Slug), e)
}
