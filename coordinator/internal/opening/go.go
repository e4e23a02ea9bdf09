// Package opening takes threads from proposed to running. It plans what each will run, queues it with its receipt,
// and opens it once it has a slot and nothing to wait for.
package opening

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"slices"
	"time"

	"agents/coordinator/internal/ports"
	"agents/coordinator/internal/records"
	"agents/coordinator/internal/state"
	"agents/internal/clock"
	"agents/internal/fault"
	"agents/internal/store"
	"agents/sessions"
	"agents/sessions/engines"
	"agents/threads"
)

// Departure is one thread that a call is opening, and then what came of that. The call holds its lock.
type Departure struct {
	ID threads.ID
	// Outcome has no thread where it was refused, and no receipt where it was running already.
	state.Outcome
	Seen sessions.Sighting
	Err  error

	before threads.Thread // for when it cannot be opened at all
}

// Go authorises the threads and opens those that it can. The rest are left to the runner.
// It calls emit, from several goroutines, as each one's outcome is known.
func Go(ctx context.Context, p *state.Project, ids []threads.ID, options Options, emit func(*Departure)) error {
	pl, err := newPlanner(ctx, p, options)
	if err != nil {
		return err
	}
	leave, err := pl.meet(ctx, ids)
	if err != nil {
		return err
	}
	defer leave()
	if pl.sites == nil {
		return pl.launch(ctx, p, ids, emit)
	}
	// Each machine opens its own as soon as it answers. The rest come after, so that slots go in the order named.
	queue, err := loadQueue(ctx, p.DB, p.Record)
	if err != nil {
		return err
	}
	fit, rest := queue.fitting(ids)
	err = p.ByMachine(ctx, fit, func(part state.Part) error { return pl.launch(ctx, part.Project, part.IDs, emit) })
	if err != nil || len(rest) == 0 {
		return err
	}
	return pl.launch(ctx, p, rest, emit)
}

// launch is Go for some of its threads. It works on a copy of the planner, which shares only the sites.
func (pl planner) launch(ctx context.Context, p *state.Project, ids []threads.ID, emit func(*Departure)) error {
	pl.Project, pl.clones = p, map[string]*cloneFacts{}
	for _, t := range pl.Named(ctx, ids) {
		if s := pl.sites[t.Machine]; s != nil && checkCanOpen(t) == nil {
			_ = s.prepare() // before the look, which needs our program there; each of its threads gets the error
		}
	}
	return order{Project: p, verb: "go", portBase: pl.cfg.PortBase, plan: pl.plan, emit: emit}.carryOut(ctx, ids)
}

// Reopen is Go for orphans, which run what `go` last authorised.
func Reopen(ctx context.Context, p *state.Project, ids []threads.ID, emit func(*Departure)) error {
	socket := sessions.DefaultSocket()
	if err := sessions.CheckSocket(ctx, socket); err != nil {
		return err
	}
	asBefore := func(_ context.Context, t *threads.Thread) ([]string, error) {
		plan := *t.Plan
		plan.Fresh = false
		// One that had handed over to the lead has nothing to carry on with until it hears more.
		plan.Quiet = t.Report.Says(threads.ReportDone, threads.ReportBlocked, threads.ReportFailed) && plan.Engine.Kind != engines.Shell
		if t.Plan = &plan; t.Machine != "" { // it keeps its own tmux server, and its engine is there
			return nil, nil
		}
		plan.Socket = socket
		return nil, engines.CheckInstalled(ctx, plan.Engine)
	}
	return order{Project: p, verb: "reopen", plan: asBefore, emit: emit}.carryOut(ctx, ids)
}

// order is a prompted verb's, to open threads.
type order struct {
	*state.Project
	verb     string
	portBase int
	// plan sets what a thread is to run.
	plan func(context.Context, *threads.Thread) (notes []string, err error)
	emit func(*Departure)
}

func (o order) carryOut(ctx context.Context, ids []threads.ID) error {
	board, err := o.ReconcileFor(ctx, ids)
	if err != nil {
		return err
	}
	defer o.Poke() // once the locks are free, the runner may have work
	held := map[threads.ID]*threads.Thread{}
	for _, id := range slices.Sorted(slices.Values(ids)) { // in one order, so that two calls cannot wait for each other
		t, release, err := o.Hold(ctx, id)
		if err != nil {
			o.emit(&Departure{ID: id, Err: err})
			continue
		}
		defer release()
		held[id] = t
	}
	var leaving, opening, waiting []*Departure
	for _, id := range ids {
		if t := held[id]; t == nil {
			continue
		} else if t.Status == threads.Running {
			o.emit(alreadyRunning(t, board))
		} else if d, err := o.prepare(ctx, t); err != nil {
			o.emit(&Departure{ID: id, Err: err})
		} else {
			leaving = append(leaving, d)
		}
	}
	if len(leaving) == 0 {
		return nil
	}
	if err := o.authorise(ctx, leaving); err != nil {
		return err
	}
	for _, d := range leaving {
		if d.Opening() {
			opening = append(opening, d)
		} else {
			waiting = append(waiting, d)
		}
	}
	openAll(ctx, o.Project, opening, func(threads.ID) []string { return os.Environ() }, o.emit)
	o.leaveToRunner(ctx, waiting)
	return nil
}

func alreadyRunning(t *threads.Thread, board state.Board) *Departure {
	d := &Departure{ID: t.ID, Outcome: state.Outcome{Thread: t, Notes: []string{"it is running already, and was left as it is"}}}
	if i := slices.IndexFunc(board, func(s state.Sighted) bool { return s.ID == t.ID }); i >= 0 {
		d.Seen = board[i].Seen
	}
	return d
}

func departure(t *threads.Thread) *Departure {
	return &Departure{ID: t.ID, Outcome: state.Outcome{Thread: t}, before: *t}
}

func (o order) prepare(ctx context.Context, t *threads.Thread) (d *Departure, err error) {
	if d, err = departure(t), checkCanOpen(t); err == nil {
		d.Notes, err = o.plan(ctx, t)
	}
	return d, err
}

func checkCanOpen(t *threads.Thread) error {
	if t.Status == threads.Done && !t.Archived {
		return fault.New(fault.WrongState, "%s is done", t.ID).WithFix(`for more work, propose a thread with "after": ["%s"]`, t.ID)
	}
	return state.CheckNotArchived(t)
}

// authorise queues the threads with their plans and receipts, and claims slots for those that may open now.
func (o order) authorise(ctx context.Context, leaving []*Departure) error {
	return o.Authorise(ctx, func(tx *state.Tx, record *records.Project) error {
		queue, err := loadQueue(ctx, tx.DB, record)
		if err != nil {
			return err
		}
		pool, err := ports.From(ctx, tx.DB, o.portBase)
		if err != nil {
			return err
		}
		var last time.Time
		for _, t := range queue.byID {
			if t.Plan != nil && t.Plan.Queued.After(last) {
				last = t.Plan.Queued
			}
		}
		for _, d := range leaving {
			t := queue.byID[d.ID]
			// `propose --replace` takes no lock, and what was planned must be what is on record.
			if !reflect.DeepEqual(t.Spec, d.before.Spec) {
				return proposedAnew(t)
			}
			t.Plan, t.Checkout, t.Machine = d.Plan, d.Checkout, d.Machine
			last = clock.After(last)
			t.Plan.Queued = last
			if t.Checkout.Port == 0 {
				if t.Checkout.Port, err = pool.Take(); err != nil {
					return err
				}
			}
			t.Become(threads.Queued, store.Now())
			if why := queue.claim(t); why != "" {
				d.Notes = append(d.Notes, why)
			}
			tx.Save(t)
			d.Thread, d.Receipt = t, tx.Receipt(receipt(o.verb, t))
		}
		return nil
	})
}

func proposedAnew(t *threads.Thread) error {
	return fault.New(fault.WrongState, "%s was proposed anew just now", t.ID).WithFix("look at it, then run the same command again")
}

func receipt(verb string, t *threads.Thread) store.Receipt {
	r := store.Receipt{What: verb, Thread: string(t.ID), Detail: t.Plan.Engine.Name}
	if t.Plan.Engine.Unattended {
		r.Detail += ", unattended"
	}
	return r
}

func (o order) leaveToRunner(ctx context.Context, waiting []*Departure) {
	if len(waiting) == 0 {
		return
	}
	var ids []threads.ID
	for _, d := range waiting {
		ids = append(ids, d.ID)
	}
	err := o.EnsureRunner(ctx, ids...)
	for _, d := range waiting {
		if err != nil {
			d.Err = fmt.Errorf("it is queued, but the runner that would open it did not start: %w", err)
		}
		o.emit(d)
	}
}
