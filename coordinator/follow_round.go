package coordinator

import (
	"context"
	"fmt"
	"time"

	"agents/coordinator/landing"
	"agents/internal/fault"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/internal/text"
	"agents/sessions"
	"agents/sessions/engines"
	"agents/threads"
)

// sendBack records a round, for tell to deliver. Where no round could help, it gives the landing up.
func (l *Lander) sendBack(ctx context.Context, tx store.Querier, t *threads.Thread, r landing.Refusal) error {
	state := t.Landing
	switch {
	case state.Pin != "":
		return l.fail(ctx, tx, t, r.Summary()+", and it is pinned, so no mended head could land", mendAdvice(t))
	case state.Rounds == landing.MaxRounds:
		return l.fail(ctx, tx, t, fmt.Sprintf("after %s with its worker, %s", text.Count(state.Rounds, "round"), r.Summary()), mendAdvice(t))
	}
	state.Rounds++
	state.Stage, state.Why, state.Passed = threads.StageSentBack, r.Summary(), nil
	if state.Back = (&threads.SentBack{Message: r.Message(state.Rounds)}); t.Report != nil {
		state.Back.Report, t.Report.Superseded = t.Report.File, true
	}
	for _, review := range r.Reviews {
		t.PR.Relayed = append(t.PR.Relayed, review.Key)
	}
	if t.Accepted = nil; t.Status == threads.Done {
		t.Become(threads.Stopped, store.Now())
	}
	_, err := l.receipt(ctx, tx, store.Receipt{What: "send back", Thread: string(t.ID), Detail: fmt.Sprintf("round %d: %s", state.Rounds, state.Why)})
	return err
}

func mendAdvice(t *threads.Thread) string {
	return fmt.Sprintf("Have it mended, then: agents follow %s %s", t.Project, t.ID)
}

// tell sees that a round reaches the worker. One that has ended is queued to be reopened, once for each round.
func (l *Lander) tell(ctx context.Context, t *threads.Thread) (err error) {
	back, c := *t.Landing.Back, []landing.Candidate{candidate(t, "")}
	if back.Told && (t.Status != threads.Exited || t.Report.Says(threads.ReportBlocked, threads.ReportFailed)) {
		return nil
	}
	release := lock.Try(l.folder(t.ID).Lock())
	if release == nil { // a verb is at work on it, and will nudge us
		return nil
	}
	reopen := false
	defer func() {
		if release(); reopen && err == nil {
			l.poke() // only now can the runner take the lock to open it
		}
	}()
	s, err := l.reconcileOne(ctx, t.ID)
	if t = s.Thread; err != nil || !holds(t, c[0]) || !t.Mending() || t.Intent != nil {
		return err
	}
	giveUp := func(why string) error {
		return l.change(ctx, c, func(tx store.Querier, t *threads.Thread) error {
			return l.fail(ctx, tx, t, t.Landing.Why+"; "+why, mendAdvice(t))
		})
	}
	if back.Reopened {
		return giveUp("its worker was reopened for that, and ended without reporting done")
	}
	reopen = t.Status != threads.Running && t.Status != threads.Queued
	if t.Status == threads.Running || t.Plan.Engine.Kind == engines.Shell { // an agent that starts gets it as its prompt
		// The id makes a repeat after a kill harmless. A command that ended on the first message gets a second.
		m := sessions.Message{ID: "m" + digest(fmt.Append(nil, t.ID, c[0].Ticket, back.Told))[:8], From: ourName, Text: back.Message}
		if _, err := l.host(t).Send(ctx, t, m); fault.Is(err, fault.WrongState) {
			return giveUp("its worker cannot be told: " + err.Error())
		} else if err != nil {
			return err
		}
	}
	return l.change(ctx, c, func(_ store.Querier, t *threads.Thread) error {
		if t.Landing.Back.Told, t.Landing.Back.Reopened = true, reopen; reopen {
			t.Plan.Fresh, t.Plan.Quiet = false, false
			t.Plan.Queued = t.Landing.Followed.Add(-time.Hour) // mending goes before new work
			t.Become(threads.Queued, store.Now())
		}
		return nil
	})
}
