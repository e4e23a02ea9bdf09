package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agents/coordinator/internal/records"
	"agents/coordinator/landing"
	"agents/coordinator/landing/github"
	"agents/inbox"
	"agents/internal/fault"
	"agents/internal/git"
	"agents/internal/store"
	"agents/internal/text"
	"agents/threads"
)

// change edits, in one transaction, those of the candidates' threads that are still on that turn in the queue.
func (l *Lander) change(ctx context.Context, cs []landing.Candidate, edit func(tx store.Querier, t *threads.Thread) error) error {
	return l.write(ctx, func(tx store.Querier) error {
		for _, c := range cs {
			t, err := records.LoadThread(ctx, tx, l.Slug, c.ID)
			if err == nil && holds(t, c) {
				if err = edit(tx, t); err == nil {
					err = records.SaveThread(ctx, tx, t)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// setStage writes nothing where nothing changes, since every write wakes the runner.
func (l *Lander) setStage(ctx context.Context, cs []landing.Candidate, stage threads.Stage, why string) error {
	if !slices.ContainsFunc(cs, func(c landing.Candidate) bool {
		t, err := records.LoadThread(ctx, l.db, l.Slug, c.ID)
		return err != nil || holds(t, c) && (t.Landing.Stage != stage || t.Landing.Why != why)
	}) {
		return nil
	}
	return l.change(ctx, cs, func(_ store.Querier, t *threads.Thread) error {
		t.Landing.Stage, t.Landing.Why = stage, why
		return nil
	})
}

// alert tells the lead, once for each key, of a landing that cannot go on by itself.
func (l *Lander) alert(ctx context.Context, id threads.ID, key, words string) error {
	key = "landing:" + digest([]byte(key))
	if filed, err := inbox.Filed(ctx, l.db, string(l.Slug), key); filed || err != nil {
		return err
	}
	return l.write(ctx, func(tx store.Querier) error {
		_, err := l.fileEvent(ctx, tx, &inbox.Event{Kind: inbox.KindLandingFailed, Thread: string(id), From: ourName, Key: key, Text: words})
		return err
	})
}

// wait records why a thread is not ready, and tells the lead if its worker will not put that right.
func (l *Lander) wait(ctx context.Context, t *threads.Thread, r landing.Readiness) error {
	c := []landing.Candidate{candidate(t, "")}
	if r.Astray && t.Landing.Pin != "" {
		return l.change(ctx, c, func(tx store.Querier, t *threads.Thread) error {
			return l.fail(ctx, tx, t, r.Why, fmt.Sprintf("Review the new head, then: agents follow %s %s", l.Slug, t.ID))
		})
	}
	if err := l.setStage(ctx, c, threads.StageWaiting, r.Why); err != nil || !r.Astray {
		return err
	}
	if t.Status == threads.Running && t.Activity.Turn != threads.TurnIdle {
		return nil
	}
	return l.alert(ctx, t.ID, c[0].Ticket+r.Why, "landing waits: "+r.Why+". It goes on once the branch's head is reported done")
}

// stall records an obstacle. The lead hears at once of one that is known to last, and of any other when it has.
func (n *lane) stall(ctx context.Context, cs []landing.Candidate, cause error) error {
	if len(cs) == 0 {
		return cause
	}
	why, patience := text.Redactor(n.env()).Replace(cause.Error()), 3
	key := "error" + cs[0].Ticket
	if known := new(fault.Error); errors.As(cause, &known) {
		if why += "; " + known.Fix; known.Code == fault.TokenMissing {
			patience = 1
			delete(n.forges, n.forgeKey()) // the next turn may find another token
		}
	}
	outlook := "It is tried again by itself"
	if hold := new(landing.Hold); errors.As(cause, &hold) {
		if key, patience = hold.Key+cs[0].Ticket, 1; hold.Lasting {
			key, outlook = hold.Key, "It is tried again when the base moves, or when you follow again"
		}
	}
	limit := new(github.Limited)
	if errors.As(cause, &limit) {
		n.due = limit.Until
	} else {
		n.failures++
	}
	if err := n.setStage(ctx, cs, threads.StageHeld, text.Clip(why, maxInline)); err != nil || n.failures < patience {
		return err
	}
	return n.alert(ctx, "", n.base.Clone+key, fmt.Sprintf("landing waits: %s. %s", why, outlook))
}

// fail gives a landing up, and leaves the thread to the lead.
func (l *Lander) fail(ctx context.Context, tx store.Querier, t *threads.Thread, why, advice string) error {
	t.Landing.Stage, t.Landing.Why, t.Landing.Back = threads.StageFailed, why, nil
	if _, err := l.fileEvent(ctx, tx, &inbox.Event{Kind: inbox.KindLandingFailed, Thread: string(t.ID), From: ourName, Text: why + ". " + advice}); err != nil {
		return err
	}
	_, err := l.receipt(ctx, tx, store.Receipt{What: "landing failed", Thread: string(t.ID), Detail: text.Clip(why, 400)})
	return err
}

// finish ends the session of a thread whose work the base holds, and records it as landed.
func (l *Lander) finish(ctx context.Context, c landing.Candidate, landed threads.Landed) error {
	t, release, err := l.hold(ctx, c.ID)
	if err != nil {
		return err
	}
	defer release()
	if !holds(t, c) {
		return nil
	}
	if t.Status != threads.Done {
		if _, _, err := l.end(ctx, t.ID, threads.Intent{To: threads.Done, Evidence: landed.Evidence, Head: landed.Head}); err != nil {
			return err
		}
	}
	words := fmt.Sprintf("landed on %s as %s: %s", git.ShortRef(landingRef(t)), git.Short(landed.Commit), landed.Evidence)
	work, _ := l.host(t).Work(ctx, t)
	leftOver := len(work.Uncommitted) > 0 || work.Head != "" && work.Head != landed.Head
	if leftOver {
		words += ". Its worktree or branch holds more than was landed, and keeps that"
	}
	return l.change(ctx, []landing.Candidate{c}, func(tx store.Querier, t *threads.Thread) error {
		if t.Landing, t.Landed = nil, &landed; t.Accepted != nil && t.Accepted.Evidence != landed.Evidence {
			t.Accepted.Evidence += "; " + landed.Evidence
		}
		others, err := records.Current(ctx, tx, l.Slug)
		if err != nil {
			return err
		}
		// While more are on their way, the lead has nothing to decide.
		more := slices.ContainsFunc(others, func(other *threads.Thread) bool { return other.ID != t.ID && other.Following() })
		if _, err := l.fileEvent(ctx, tx, &inbox.Event{Kind: inbox.KindLanded, Thread: string(t.ID), From: ourName, Text: words, Progress: more && !leftOver}); err != nil {
			return err
		}
		_, err = l.receipt(ctx, tx, store.Receipt{What: "land", Thread: string(t.ID), Detail: landed.Commit})
		return err
	})
}
