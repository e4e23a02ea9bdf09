package state

import (
	"context"

	"agents/coordinator/internal/hosts"
	"agents/coordinator/internal/records"
	"agents/internal/fault"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/sessions"
	"agents/threads"
)

// Intents carries out what no transaction can hold. It records the intent, acts, and then records the result in the
// intent's place, so that a kill at any point leaves an intent for a later call to finish.
//
// A verb holds a thread's lock from an intent to open or end it until the result, so the next reconcile finishes any
// such intent whose lock is free. An intent to deliver something is finished when the call is repeated, since the
// store keeps no message's text.
type Intents struct {
	files    Files
	records  *Records
	hosts    *hosts.Set
	observer observer
}

// Outcome is what an intent came to.
type Outcome struct {
	*threads.Thread
	Receipt *store.Receipt
	Notes   []string
}

// Hold takes a thread's lock, which lets one verb at a time open or end it, and returns its record with
// nothing left half done.
func (in Intents) Hold(ctx context.Context, id threads.ID) (t *threads.Thread, release func(), err error) {
	if _, err := in.records.Thread(ctx, id); err != nil {
		return nil, nil, err
	}
	release, err = lock.Take(ctx, in.files.Thread(id).Lock())
	if err != nil {
		return nil, nil, err
	}

	t, err = in.finish(ctx, id)
	if err != nil {
		release()
		return nil, nil, err
	}
	return t, release, nil
}

// RecordOpened records the result of an intent to open.
func (in Intents) RecordOpened(ctx context.Context, id threads.ID, opened sessions.Opened) (*threads.Thread, error) {
	return in.records.Update(ctx, id, func(_ *Tx, t *threads.Thread) error {
		opened.Run.ExitCode = t.Run.ExitCode // it may have exited already
		t.Run = &opened.Run
		t.Intent = nil
		t.Checkout.AllowList = opened.AllowList
		if t.Pod.Usable() {
			t.Pod.State = threads.PodInUse
			t.Pod.Why = ""
		}
		t.Become(threads.Running, store.Now())
		return nil
	})
}

// End ends a thread's run and gives it the intent's status. The caller holds the thread's lock.
func (in Intents) End(ctx context.Context, id threads.ID, intent threads.Intent) (Outcome, error) {
	intent.Who = in.records.who()
	t, err := in.records.Update(ctx, id, func(_ *Tx, t *threads.Thread) error {
		if t.HasOpenRun() {
			if err := in.hosts.Of(t).Down(); err != nil { // the intent would outlast the refusal
				return err
			}
		}
		t.Intent = &intent
		return nil
	})
	if err != nil {
		return Outcome{}, err
	}
	return in.finishEnding(ctx, t)
}

// Deliver carries out the caller's intent to give a thread a message or an answer. See records.CarryOut.
func (in Intents) Deliver(
	ctx context.Context, intent records.Intent, act func(*records.Intent) error,
) (*store.Receipt, error) {
	redactor := in.records.Redactor()
	receipt := &intent.Receipt
	receipt.Project = string(in.files.Slug)
	receipt.Who = in.records.who()
	receipt.Detail = redactor.Text(receipt.Detail)
	receipt.Confirm = redactor.Text(receipt.Confirm)
	return records.CarryOut(ctx, in.records.DB, intent, act)
}

// finishAbandoned finishes a thread's intent if its lock is free, since the verb that began it has then died.
func (in Intents) finishAbandoned(ctx context.Context, s *Observed) error {
	if s.Intent == nil || s.Seen.Pane == sessions.PaneUnknown {
		return nil
	}
	release := lock.Try(in.files.Thread(s.ID).Lock())
	if release == nil {
		return nil
	}
	defer release()

	_, err := in.finish(ctx, s.ID)
	if err == nil {
		*s, err = in.observer.observe(ctx, s.ID)
	}
	if fault.Is(err, fault.HostUnreachable) { // the machine was lost just now, and the intent stays
		s.Seen = sessions.Observation{Pane: sessions.PaneUnknown, Why: fault.From(err)}
		return nil
	}
	return err
}

// finish completes whatever a killed verb began on a thread, and returns its record. The caller holds its lock.
func (in Intents) finish(ctx context.Context, id threads.ID) (*threads.Thread, error) {
	t, err := in.records.Thread(ctx, id)
	if err != nil || t.Intent == nil {
		return t, err
	}
	if t.Opening() {
		return in.finishOpening(ctx, t)
	}
	ended, err := in.finishEnding(ctx, t)
	return ended.Thread, err
}

func (in Intents) finishOpening(ctx context.Context, t *threads.Thread) (*threads.Thread, error) {
	if err := in.hosts.Of(t).AwaitOpening(ctx, t); err != nil {
		return nil, err
	}

	s, err := in.observer.observe(ctx, t.ID)
	switch {
	case err != nil:
		return nil, err
	case s.Seen.Pane == sessions.PaneUnknown:
		return nil, s.Seen.Why
	case s.Seen.Launched && s.Seen.Run.Token != t.Intent.Replaces:
		return in.RecordOpened(ctx, t.ID, sessions.Opened{Run: s.Seen.Run, AllowList: s.Checkout.AllowList})
	}

	// Its launcher never got its orders. It goes back in the queue, since only a prompted verb has an environment to
	// give it.
	if _, err := in.hosts.Of(t).End(ctx, s.Thread); err != nil {
		return nil, err
	}
	return in.records.Update(ctx, t.ID, func(_ *Tx, t *threads.Thread) error {
		t.Intent = nil
		t.CloseRun()
		return nil
	})
}

func (in Intents) finishEnding(ctx context.Context, t *threads.Thread) (ended Outcome, err error) {
	intent := *t.Intent
	exitCode := t.ExitCode()

	ended.Notes, err = in.hosts.Of(t).End(ctx, t)
	if hosts.Lost(err) {
		return ended, err // it may have ended, so the intent stays for a later verb to finish
	}
	if err != nil {
		_, _ = in.records.Update(ctx, t.ID, func(_ *Tx, t *threads.Thread) error {
			t.Intent = nil // refused, so no later verb should carry it out
			return nil
		})
		return ended, err
	}

	if _, err := in.observer.observe(ctx, t.ID); err != nil { // takes in its last letters
		return ended, err
	}
	ended.Thread, err = in.records.Update(ctx, t.ID, func(tx *Tx, t *threads.Thread) error {
		t.CloseRun()
		if t.Run != nil {
			t.Run.ExitCode = exitCode // an exit that we caused says nothing
		}
		ended.Receipt = tx.recordEnded(t, intent)
		return nil
	})
	return ended, err
}

// recordEnded gives a thread what an intent to end it asked for, and returns the receipt if the intent names a verb.
func (tx *Tx) recordEnded(t *threads.Thread, intent threads.Intent) *store.Receipt {
	t.Intent = nil
	if t.Status != intent.To {
		t.Become(intent.To, store.Now())
	}

	if intent.Evidence != "" {
		t.Accepted = &threads.Acceptance{Evidence: intent.Evidence, Head: intent.Head}
		if !t.Following() {
			t.Landing = nil // a landing that had failed
		}
		tx.CloseNews(t)
	}

	if intent.Verb == "" {
		return nil
	}
	return tx.Receipt(store.Receipt{
		What: intent.Verb, Thread: string(t.ID), Who: intent.Who, Confirm: intent.Confirm, Detail: intent.Evidence,
	})
}
