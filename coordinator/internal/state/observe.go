package state

import (
	"context"
	"errors"
	"slices"

	"agents/coordinator/internal/hosts"
	"agents/guard"
	"agents/inbox"
	"agents/internal/fault"
	"agents/internal/par"
	"agents/internal/store"
	"agents/sessions"
	"agents/threads"
)

// survey asks each machine in scope once about its threads. A pod is asked only if the verb acts on its thread, or
// no runner watches it.
func survey(ctx context.Context, machines *hosts.Set, ts []*threads.Thread, scope Scope) (Board, error) {
	board := make(Board, len(ts))
	groups := hosts.GroupByMachine(ts)
	errs := make([]error, len(groups))

	par.All(groups, func(i int, group hosts.MachineThreads) {
		var seen []sessions.Observation
		switch {
		case group.InCluster:
			seen = machines.SurveyPods(ctx, group.Threads, scope.asking)
			errs[i] = ctx.Err()
		case scope.reaches(group.Machine):
			seen, errs[i] = machines.Named(group.Machine).Survey(ctx, group.Threads)
		default:
			seen = slices.Repeat([]sessions.Observation{hosts.NotAsked(group.Machine)}, len(group.Threads))
		}
		for j := range seen {
			board[group.Indexes[j]] = Observed{Thread: group.Threads[j], Seen: seen[j]}
		}
	})
	return board, errors.Join(errs...)
}

// observer records what the machines show of one project's threads.
type observer struct {
	files     Files
	records   *Records
	hosts     *hosts.Set
	runner    RunnerControl
	looksOnly bool
}

func (o observer) observe(ctx context.Context, id threads.ID) (Observed, error) {
	t, err := o.records.Thread(ctx, id)
	if err != nil {
		return Observed{}, err
	}
	board, err := survey(ctx, o.hosts, []*threads.Thread{t}, Scope{Acting: []threads.ID{id}})
	if err != nil {
		return Observed{}, err
	}

	// Read again, since another verb may have taken in letters that we then did not find.
	board[0].Thread, err = o.records.Thread(ctx, id)
	if err != nil {
		return board[0], err
	}
	if err := o.settleAll(ctx, board); err != nil {
		return board[0], err
	}
	o.runner.markStranded(ctx, board)
	return board[0], nil
}

// settleAll settles each thread in memory. Only those that changed are then settled again, for good, under the
// store's write lock: an idle project is never written to.
func (o observer) settleAll(ctx context.Context, board Board) error {
	var changed []*Observed
	hasNews := false
	paused := o.records.Project().Paused()
	now := store.Now()
	for i := range board {
		s := &board[i]
		s.Paused = paused
		found := settle(s.Thread, s.Seen, o.files.Thread(s.ID), now)
		hasNews = hasNews || found.changed
		if found.changed || found.timeCounted {
			s.Unfiled = found.events
			changed = append(changed, s)
		}
	}
	if len(changed) == 0 || o.looksOnly {
		return nil
	}

	settled, err := o.save(ctx, changed)
	if fault.Is(err, fault.DiskFull) {
		for _, s := range changed {
			s.DiskFull = err
		}
		return nil // what was seen is true all the same, and the letters wait
	}
	if err != nil {
		return err
	}
	if hasNews {
		o.files.Poke()
	}

	for i, s := range changed {
		s.Thread = settled[i]
		s.Unfiled = nil
		o.hosts.Of(s.Thread).Discard(s.Thread, s.Seen.Letters)
	}
	return nil
}

// save settles the threads as they are on record now, in one transaction, and returns them.
func (o observer) save(ctx context.Context, changed []*Observed) ([]*threads.Thread, error) {
	settled := make([]*threads.Thread, len(changed))
	err := o.records.writeQuietly(ctx, func(tx *Tx) error {
		for i, s := range changed {
			t, err := tx.Thread(s.ID)
			if err != nil {
				return err
			}
			seen := s.Seen
			seen.Letters = tx.takeLetters(seen.Letters)
			tx.passFlags(t, seen.Letters)
			found := settle(t, seen, o.files.Thread(s.ID), store.Now())
			found.events = tx.tellLoginOnce(t, found.events)
			tx.keep(found)
			tx.Save(t)
			settled[i] = t
		}
		return nil
	})
	return settled, err
}

// takeLetters marks letters as taken in, and returns them less those that another verb took first.
func (tx *Tx) takeLetters(letters []sessions.Letter) []sessions.Letter {
	var taken []sessions.Letter
	for _, letter := range letters {
		isNew := false
		if tx.err == nil {
			isNew, tx.err = inbox.Take(tx.ctx, tx.DB, letter.Name)
		}
		if isNew {
			taken = append(taken, letter)
		}
	}
	tx.redactLetters(taken)
	return taken
}

// passFlags gives the guard the calls that a worker's hook has posted.
func (tx *Tx) passFlags(t *threads.Thread, letters []sessions.Letter) {
	for _, letter := range letters {
		if tx.err == nil && letter.News.Flagged != nil {
			tx.err = guard.WithHome(tx.ctx, t.Checkout.Clone, tx.files.Home).Receive(letter.Name, letter.News.Flagged)
		}
	}
}

// keep records what settling a thread turned up.
func (tx *Tx) keep(found settlement) {
	for path, content := range found.files {
		tx.writeFile(path, content)
	}

	filedNow := map[string]bool{}
	for _, event := range found.events {
		filed := tx.file(&event)
		if filed {
			filedNow[event.Key] = true
		}
	}
	for _, pending := range found.receipts {
		if pending.key == "" || filedNow[pending.key] {
			delete(filedNow, pending.key)
			tx.Receipt(pending.Receipt)
		}
	}
}
