package coordinator

import (
	"context"
	"fmt"
	"slices"

	"agents/coordinator/internal/records"
	"agents/inbox"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/internal/text"
	"agents/threads"
)

// queue decides which queued threads may open.
type queue struct {
	byID        map[threads.ID]*threads.Thread
	maxParallel int
	busy        int
	machines    slots
}

func newQueue(ts []*threads.Thread, maxParallel int) *queue {
	q := &queue{byID: make(map[threads.ID]*threads.Thread, len(ts)), maxParallel: maxParallel, machines: slots{}}
	for _, t := range ts {
		if q.byID[t.ID] = t; t.HoldsSlot() {
			q.busy++
		}
	}
	return q
}

func loadQueue(ctx context.Context, tx store.Querier, record *records.Project) (*queue, error) {
	ts, err := records.Current(ctx, tx, record.Slug)
	q := newQueue(ts, record.MaxParallel)
	if err == nil {
		q.machines, err = loadSlots(ctx, tx, ts)
	}
	return q, err
}

// waitsFor returns the predecessors that have not landed, and are either not done or followed. One that was archived holds up nothing.
func (q *queue) waitsFor(t *threads.Thread) (ids []threads.ID) {
	for _, id := range t.After {
		if earlier := q.byID[id]; earlier != nil && landedCommit(earlier) == "" && (earlier.Status != threads.Done || earlier.Landing != nil) {
			ids = append(ids, id)
		}
	}
	return ids
}

// claim gives a queued thread a slot and the intent to open, or says what it waits for.
func (q *queue) claim(t *threads.Thread) (why string) {
	if ids := q.waitsFor(t); len(ids) > 0 {
		return fmt.Sprintf("queued until done: %s", text.Join(ids))
	}
	if q.busy >= q.maxParallel {
		return fmt.Sprintf("queued until a slot frees: max-parallel is %d", q.maxParallel)
	}
	if why := q.machines.take(t); why != "" {
		return why
	}
	q.busy++
	if t.Intent = (&threads.Intent{To: threads.Running}); t.Run != nil {
		t.Intent.Replaces = t.Run.Token
	}
	return ""
}

// fitting splits ids into those that need no more of the project's slots than are free, and the rest.
func (q *queue) fitting(ids []threads.ID) (fit, rest []threads.ID) {
	free := q.maxParallel - q.busy
	for _, id := range ids {
		if t := q.byID[id]; t != nil && !t.Live() && checkCanOpen(t) == nil {
			if free <= 0 || len(q.waitsFor(t)) > 0 {
				rest = append(rest, id)
				continue
			}
			free--
		}
		fit = append(fit, id)
	}
	return fit, rest
}

// queued returns the threads that wait to be opened, first come first.
func queued(board []sighted) (waiting []*threads.Thread) {
	for _, s := range board {
		if s.Status == threads.Queued && s.Intent == nil {
			waiting = append(waiting, s.Thread)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *threads.Thread) int { return a.Plan.Queued.Compare(b.Plan.Queued) })
	return waiting
}

// OpenReady is the runner's part: it reconciles, and opens the queued threads whose turn has come,
// each with the environment that env gives for it.
func (p *Project) OpenReady(ctx context.Context, env func(threads.ID) []string) error {
	board, err := p.reconcile(p.listening(ctx, -1))
	if err != nil {
		return err
	}
	ts := make([]*threads.Thread, len(board))
	for i, s := range board {
		ts[i] = s.Thread
	}
	// A first pass in memory, so that waiting writes nothing and takes no lock.
	var ready []threads.ID
	trial := newQueue(ts, p.record.MaxParallel)
	if trial.machines, err = loadSlots(ctx, p.db, ts); err != nil {
		return err
	}
	for _, t := range queued(board) {
		// One whose machine is lost stays queued and takes no slot. One whose machine is being tried keeps its slot.
		if p.knownLost(t) || trial.claim(t) != "" || !p.justTried(t) {
			continue
		}
		if release := lock.Try(p.folder(t.ID).Lock()); release != nil {
			defer release()
			ready = append(ready, t.ID)
		}
	}
	if len(ready) == 0 {
		return nil
	}
	leaving, err := p.claimAll(ctx, ready)
	if err != nil {
		return err
	}
	each(leaving, func(d *departure) {
		if p.open(ctx, d, env(d.ID)); d.Err != nil {
			_ = p.write(ctx, func(tx store.Querier) error {
				_, err := p.fileEvent(ctx, tx, &inbox.Event{
					Kind: inbox.KindExited, Thread: string(d.ID), From: ourName, Text: fmt.Sprintf("it could not be opened: %v", d.Err),
				})
				return err
			})
		}
	})
	return nil
}

func (p *Project) claimAll(ctx context.Context, ids []threads.ID) (leaving []*departure, err error) {
	err = p.write(ctx, func(tx store.Querier) error {
		q, err := loadQueue(ctx, tx, p.record)
		if err != nil {
			return err
		}
		for _, id := range ids {
			t := q.byID[id]
			if t == nil || t.Status != threads.Queued || t.Intent != nil || q.claim(t) != "" {
				continue
			}
			d := &departure{Thread: t, before: *t}
			d.before.Status, d.before.Intent = threads.Stopped, nil // or it would be tried for ever
			if err := records.SaveThread(ctx, tx, t); err != nil {
				return err
			}
			if d.Receipt, err = p.receipt(ctx, tx, store.Receipt{What: "open", Thread: string(id), Detail: describe(t.Plan)}); err != nil {
				return err
			}
			leaving = append(leaving, d)
		}
		return nil
	})
	return leaving, err
}
