package coordinator

import (
	"context"

	"agents/coordinator/internal/records"
	"agents/inbox"
	"agents/internal/store"
	"agents/sessions"
	"agents/sessions/remote"
	"agents/threads"
)

// finishIntent settles whatever a killed verb began on a thread, and returns its record. The caller holds its lock.
func (p *Project) finishIntent(ctx context.Context, id threads.ID) (*threads.Thread, error) {
	t, err := records.LoadThread(ctx, p.db, p.Slug, id)
	if err != nil || t.Intent == nil {
		return t, err
	}
	if !t.Opening() {
		t, _, err = p.finishEnding(ctx, t)
		return t, err
	}
	if err := p.awaitOpening(ctx, t); err != nil {
		return nil, err
	}
	s, err := p.reconcileOne(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case s.seen.Pane == sessions.PaneUnknown:
		return nil, s.seen.Why
	case s.seen.Launched && s.seen.Run.Token != t.Intent.Replaces:
		return p.recordOpened(ctx, id, sessions.Opened{Run: s.seen.Run, AllowList: s.Checkout.AllowList})
	}
	// Its launcher never got its orders. It goes back in the queue, since only a prompted verb has an environment to give it.
	if _, err := p.host(t).End(ctx, s.Thread); err != nil {
		return nil, err
	}
	return p.update(ctx, id, func(_ store.Querier, t *threads.Thread) error {
		t.Intent = nil
		closeRun(t)
		return nil
	})
}

// end ends a thread's run and gives it the intent's status, with a receipt. The caller holds its lock.
func (p *Project) end(ctx context.Context, id threads.ID, intent threads.Intent) (*threads.Thread, Result, error) {
	intent.Who = p.who()
	t, err := p.update(ctx, id, func(_ store.Querier, t *threads.Thread) error {
		t.Intent = &intent
		return p.checkReachable(t)
	})
	if err != nil {
		return nil, Result{}, err
	}
	return p.finishEnding(ctx, t)
}

func (p *Project) finishEnding(ctx context.Context, t *threads.Thread) (_ *threads.Thread, result Result, err error) {
	intent := *t.Intent
	if result.Notes, err = p.host(t).End(ctx, t); remote.Lost(err) {
		return nil, result, err // it may have ended, so the intent stays for a later verb to settle
	} else if err != nil {
		_, _ = p.update(ctx, t.ID, func(_ store.Querier, t *threads.Thread) error {
			t.Intent = nil // refused, so no later verb should carry it out
			return nil
		})
		return nil, result, err
	}
	exitCode := exitCodeOf(t)
	if _, err := p.reconcileOne(ctx, t.ID); err != nil { // its last words
		return nil, result, err
	}
	t, err = p.update(ctx, t.ID, func(tx store.Querier, t *threads.Thread) (err error) {
		t.Intent = nil
		if closeRun(t); t.Run != nil {
			t.Run.ExitCode = exitCode // one that we caused says nothing
		}
		if t.Status != intent.To {
			t.Become(intent.To, store.Now())
		}
		if intent.Evidence != "" {
			if t.Accepted = (&threads.Acceptance{Evidence: intent.Evidence, Head: intent.Head}); !t.Following() {
				t.Landing = nil // one that failed
			}
			if _, err := p.markRead(ctx, tx, t); err != nil {
				return err
			}
		}
		if intent.Verb != "" {
			result.Receipt, err = p.receipt(ctx, tx, store.Receipt{
				What: intent.Verb, Thread: string(t.ID), Who: intent.Who, Confirm: intent.Confirm, Detail: intent.Evidence,
			})
		}
		return err
	})
	if err == nil {
		result.Thread = view(sighted{Thread: t})
	}
	return t, result, err
}

func closeRun(t *threads.Thread) {
	if t.Run != nil {
		t.Run.Closed = true
	}
	t.Activity.Turn, t.Activity.Prompt, t.Activity.Cause = threads.TurnUnknown, nil, ""
}

func exitCodeOf(t *threads.Thread) *int {
	if t.Run == nil {
		return nil
	}
	return t.Run.ExitCode
}

// markRead marks a thread's report and events, and reports whether any was unread.
func (p *Project) markRead(ctx context.Context, tx store.Querier, t *threads.Thread) (bool, error) {
	events, err := inbox.MarkThreadRead(ctx, tx, string(p.Slug), string(t.ID))
	report := t.Report != nil && t.Report.Unread
	if report {
		t.Report.Unread = false
	}
	return report || events > 0, err
}
