package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agents/coordinator/internal/records"
	"agents/inbox"
	"agents/internal/fault"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/internal/text"
	"agents/threads"
)

const (
	// batch is the most events that `context`, `tick` and `wait` show at once.
	batch = 100
	// waitPoll bounds how late `wait` notices what leaves no trace in a mailbox, such as a killed pane.
	waitPoll = 2 * time.Second
)

// Put files an event for the lead, unless its key was filed before. It fills the event in.
func (p *Project) Put(ctx context.Context, e *inbox.Event) (result Result, err error) {
	if p.record.Archived {
		return result, p.checkInCharge()
	}
	err = p.write(ctx, func(tx store.Querier) error {
		if e.Thread != "" {
			if _, err := records.LoadThread(ctx, tx, p.Slug, threads.ID(e.Thread)); err != nil {
				return err
			}
		}
		e.From, e.Key = p.who(), callersKey(e.Key)
		filed, err := p.fileEvent(ctx, tx, e)
		if e.Key = ""; err != nil || !filed {
			result.Notes = []string{"that key was filed before, so nothing was filed"}
			return err
		}
		result.Receipt, err = p.receipt(ctx, tx, store.Receipt{What: "inbox put", Thread: e.Thread, Detail: string(e.Kind)})
		return err
	})
	return result, err
}

// Events returns the unread events, or all of them, oldest first.
func (p *Project) Events(ctx context.Context, all bool) ([]inbox.Event, error) {
	board, err := p.reconcile(ctx)
	if err != nil {
		return nil, err
	}
	if all {
		return inbox.All(ctx, p.db, string(p.Slug))
	}
	return p.unread(ctx, board, -1)
}

// unread returns up to limit events from the store, and then those that the reconcile found but could not file.
func (p *Project) unread(ctx context.Context, board []sighted, limit int) ([]inbox.Event, error) {
	events, err := inbox.Unread(ctx, p.db, string(p.Slug), limit)
	shown := map[string]bool{}
	for _, s := range board {
		for _, e := range s.unfiled {
			if filed, _ := inbox.Filed(ctx, p.db, string(p.Slug), e.Key); e.Key == "" || !filed && !shown[e.Key] {
				shown[e.Key], e.Key, e.Text = true, "", text.Clip(e.Text, maxInline)
				events = append(events, e)
			}
		}
	}
	return events, err
}

// Drain hands the unread events to write, and marks them read only once that has succeeded.
func (p *Project) Drain(ctx context.Context, write func([]inbox.Event, *store.Receipt) error) error {
	if err := p.checkNotDeposed(); err != nil {
		return err
	}
	// Not the store's lock: a slow reader of our output must not hold up other verbs.
	release, err := lock.Take(ctx, p.file("drain.lock"))
	if err != nil {
		return err
	}
	defer release()
	if _, err := p.reconcile(ctx); err != nil {
		return err
	}
	events, err := inbox.Unread(ctx, p.db, string(p.Slug), -1) // only what is filed can be marked
	if err != nil {
		return err
	}
	if len(events) == 0 {
		return write(nil, nil)
	}
	receipt := issueReceipt(store.Receipt{What: "inbox drain", Project: string(p.Slug), Who: p.who(), Detail: text.Count(len(events), "event")})
	if err := write(events, receipt); err != nil {
		return err
	}
	return p.write(ctx, func(tx store.Querier) error {
		if _, err := p.receipt(ctx, tx, *receipt); err != nil {
			return err
		}
		return inbox.MarkReadThrough(ctx, tx, string(p.Slug), events[len(events)-1].ID)
	})
}

// Ack marks the latest report of each thread, and its events, as read.
func (p *Project) Ack(ctx context.Context, ids []threads.ID, emit func(Result)) error {
	if err := p.checkNotDeposed(); err != nil {
		return err
	}
	return p.byMachine(ctx, ids, func(ctx context.Context, one part) error {
		one.ack(ctx, one.ids, emit)
		return nil
	})
}

func (p *Project) ack(ctx context.Context, ids []threads.ID, emit func(Result)) {
	for _, id := range ids {
		var result Result
		s, err := p.reconcileOne(ctx, id)
		if err == nil {
			s.Thread, err = p.update(ctx, id, func(tx store.Querier, t *threads.Thread) error {
				switch marked, err := p.markRead(ctx, tx, t); {
				case err != nil:
					return err
				case !marked && t.Report == nil && t.Run == nil:
					return fault.New(fault.WrongState, "%s has not reported yet", id).WithFix("agents wait %s", p.Slug)
				case !marked:
					result.Notes = []string{"nothing of it was unread"}
					return nil
				}
				result.Receipt, err = p.receipt(ctx, tx, store.Receipt{What: "ack", Thread: string(id)})
				return err
			})
		}
		if err != nil {
			emit(failed(id, err))
			continue
		}
		result.Thread = view(s)
		emit(result)
	}
}

// Ticked is what a tick found in one project.
type Ticked struct {
	Project threads.Slug
	// Events are the unread ones that no tick has shown before.
	Events  []inbox.Event
	Receipt *store.Receipt
	Notes   []string
}

// Tick reconciles the projects and pokes their runners. It opens nothing. Unless only names one, it looks at every
// thread, and so also ends what a killed `archive` left running.
func (c *Coordinator) Tick(ctx context.Context, only threads.Slug, projects []*Project) ([]Ticked, error) {
	if err := c.checkWritable(); err != nil {
		return nil, err
	}
	for _, p := range projects {
		p.findTools()
	}
	if _, err := c.reconcileAll(ctx, only); err != nil {
		return nil, err
	}
	ticks := make([]Ticked, len(projects))
	for i, p := range projects {
		tick := &ticks[i]
		tick.Project = p.Slug
		p.poke()
		if err := p.tickWake(ctx); err != nil {
			tick.Notes = []string{fmt.Sprintf("%s: %v", p.Slug, err)}
		}
		if news, err := inbox.UnreadAfter(ctx, c.db, string(p.Slug), p.record.Ticked, 1); err != nil {
			return nil, err
		} else if len(news) == 0 {
			continue
		}
		if err := p.updateProject(ctx, func(tx store.Querier, record *records.Project) (err error) {
			if tick.Events, err = inbox.UnreadAfter(ctx, tx, string(p.Slug), record.Ticked, batch); err != nil || len(tick.Events) == 0 {
				return err
			}
			record.Ticked = tick.Events[len(tick.Events)-1].ID
			tick.Receipt, err = p.receipt(ctx, tx, store.Receipt{What: "tick", Detail: text.Count(len(tick.Events), "event")})
			return err
		}); err != nil {
			return nil, err
		}
	}
	return ticks, nil
}

// Wait blocks until an event is unread, and returns the unread ones without marking them.
// A timeout of zero only looks, and a negative one never ends.
func (p *Project) Wait(ctx context.Context, timeout time.Duration, skipProgress bool) ([]inbox.Event, error) {
	watch := p.Watch()
	defer watch.Close()
	watching := monitor{project: p}
	defer watching.close()
	waiting := ctx
	if timeout >= 0 {
		var cancel func()
		waiting, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	for {
		board, err := p.reconcile(p.listening(ctx, timeout))
		if err != nil {
			return nil, err
		}
		watching.look(ctx)
		events, err := p.unread(ctx, board, batch)
		due := slices.ContainsFunc(events, func(e inbox.Event) bool { return !skipProgress || !e.Progress })
		if !due && len(events) >= batch && err == nil {
			due, err = inbox.NeedsLead(ctx, p.db, string(p.Slug))
		}
		if err = errors.Join(err, p.refresh(ctx)); due || err != nil {
			return events, err
		}
		if p.record.Archived {
			return nil, p.checkInCharge()
		}
		if err := watch.Next(waiting, waitPoll); err != nil {
			return nil, fault.New(fault.Timeout, "no event came in %s", timeout).
				WithFix("wait again, or see how things stand: agents overview %s", p.Slug)
		}
	}
}

// Receipts returns the project's, oldest first.
func (p *Project) Receipts(ctx context.Context) ([]store.Receipt, error) {
	if _, err := p.reconcile(ctx); err != nil {
		return nil, err
	}
	return store.Receipts(ctx, p.db, string(p.Slug))
}
