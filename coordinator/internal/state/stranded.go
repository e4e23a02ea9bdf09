package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"agents/coordinator/internal/records"
	"agents/inbox"
	"agents/internal/lock"
	"agents/threads"
)

// NoRunner says why a stranded thread does not move, and what to do about it.
func NoRunner(slug threads.Slug) string {
	return fmt.Sprintf("the runner has died; agents resume %s --reopen starts it again", slug)
}

// Stranded reports whether a thread waits for a runner, and the project has none.
func (r RunnerControl) Stranded(ctx context.Context, t *threads.Thread) bool {
	return waitsForRunner(t) && r.missing([]*threads.Thread{t}) && r.stillWaits(ctx, t)
}

// markStranded is Stranded for each thread of a board.
func (r RunnerControl) markStranded(ctx context.Context, board Board) {
	waiting := board.Threads(waitsForRunner)
	if len(waiting) == 0 || !r.missing(waiting) {
		return
	}
	for i, s := range board {
		board[i].Stranded = waitsForRunner(s.Thread) && r.stillWaits(ctx, s.Thread)
	}
}

func waitsForRunner(t *threads.Thread) bool {
	return t.Intent == nil && (t.Status == threads.Queued || t.QueueHasNextMove())
}

// stillWaits reads the thread's record again, since the runner may have done its work and left in good order.
func (r RunnerControl) stillWaits(ctx context.Context, t *threads.Thread) bool {
	now, err := r.records.Thread(ctx, t.ID)
	return err == nil && waitsForRunner(now)
}

// missing reports whether there is no runner, and no verb is about to start one for these threads.
func (r RunnerControl) missing(waiting []*threads.Thread) bool {
	if r.Alive() {
		return false
	}

	// A verb that has left work for the runner holds one of these until the runner is up.
	locks := []string{r.files.Runner().Arm, r.files.LandingLock()}
	for _, t := range waiting {
		if t.Status == threads.Queued {
			locks = append(locks, r.files.Thread(t.ID).Lock())
		}
	}
	locks = append(locks, r.files.Runner().Gate)
	return !slices.ContainsFunc(locks, lock.Held) && !r.Alive()
}

// noticeDeath files one event for each runner that dies with the scheduler armed, or with these threads left to it.
func (r RunnerControl) noticeDeath(ctx context.Context, left []*threads.Thread) error {
	needed := len(left) > 0 || r.records.Project().Scheduled()
	if !needed || r.Alive() {
		return nil
	}
	if err := r.records.Refresh(ctx); err != nil {
		return err
	}

	slug := r.files.Slug
	key := "runner:" + cmp.Or(r.records.Project().Runner, &threads.Run{}).Token
	filed, err := inbox.Filed(ctx, r.records.DB, string(slug), key)
	if err != nil || filed || !r.missing(left) {
		return err
	}

	return r.records.Write(ctx, func(tx *Tx) error {
		// The runner may have done its work and left in good order since the survey.
		needed, err := tx.needsRunner(left)
		if err != nil || !needed {
			return err
		}
		const died = "the runner has died, so nothing ticks, opens or lands; agents resume %s --reopen starts it again"
		tx.Announce(inbox.Event{Kind: inbox.KindRunner, Key: key, Text: fmt.Sprintf(died, slug)})
		return nil
	})
}

// needsRunner reports whether the scheduler, or any of these threads, needs a runner as they are on record now.
func (tx *Tx) needsRunner(ts []*threads.Thread) (bool, error) {
	project, err := records.LoadProject(tx.ctx, tx.DB, tx.files.Slug)
	if err != nil || project.Archived {
		return false, err
	}

	for _, seen := range ts {
		t, err := tx.Thread(seen.ID)
		if err != nil {
			return false, err
		}
		if t.NeedsRunner() {
			return true, nil
		}
	}
	return project.Scheduled(), nil
}
