package coordinator

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"slices"
	"time"

	"agents/coordinator/internal/records"
	"agents/internal/fault"
	"agents/internal/store"
	"agents/threads"
)

// GoOptions are the flags of `go`.
type GoOptions struct {
	Unattended bool
	Fresh      bool
	Engine     string
}

// departure is one thread that a call is opening. The call holds its lock.
type departure struct {
	*threads.Thread
	Result
	before threads.Thread // for when it cannot be opened at all
}

// Go authorises the threads and opens those that have a slot and nothing to wait for. The rest are left to
// the runner. It calls emit, from several goroutines, as each one's outcome is known.
func (p *Project) Go(ctx context.Context, ids []threads.ID, options GoOptions, emit func(Result)) error {
	if err := p.checkInCharge(); err != nil {
		return err
	}
	planner, err := p.newPlanner(ctx, options)
	if err != nil {
		return err
	}
	emit = p.withWake(ctx, emit)
	leave, err := planner.meet(ctx, ids)
	if err != nil {
		return err
	}
	defer leave()
	if planner.sites == nil {
		return planner.launch(ctx, p, ids, emit)
	}
	// Each machine opens its own as soon as it answers. The rest come after, so that slots go in the order named.
	queue, err := loadQueue(ctx, p.db, p.record)
	if err != nil {
		return err
	}
	fit, rest := queue.fitting(ids)
	err = p.byMachine(ctx, fit, func(ctx context.Context, one part) error { return planner.launch(ctx, one.Project, one.ids, emit) })
	if err != nil || len(rest) == 0 {
		return err
	}
	return planner.launch(ctx, p, rest, emit)
}

// launch is Go for some of its threads. It works on a copy of the planner, which shares only the sites.
func (pl planner) launch(ctx context.Context, p *Project, ids []threads.ID, emit func(Result)) error {
	pl.Project, pl.clones = p, map[string]*cloneFacts{}
	for _, t := range pl.named(ctx, ids) {
		if s := pl.sites[t.Machine]; s != nil && checkCanOpen(t) == nil {
			_ = s.prepare() // before the look, which needs our program there; each of its threads gets the error
		}
	}
	return p.depart(ctx, "go", ids, pl.cfg.PortBase, emit, func(t *threads.Thread) ([]string, error) { return pl.plan(ctx, t) })
}

// depart is Go for any verb that opens threads. plan sets what each is to run.
func (p *Project) depart(ctx context.Context, verb string, ids []threads.ID, portBase int, emit func(Result), plan func(*threads.Thread) ([]string, error)) error {
	board, err := p.reconcileFor(ctx, ids)
	if err != nil {
		return err
	}
	defer p.poke() // once the locks are free, the runner may have work
	held := map[threads.ID]*threads.Thread{}
	for _, id := range slices.Sorted(slices.Values(ids)) { // in one order, so that two calls cannot wait for each other
		t, release, err := p.hold(ctx, id)
		if err != nil {
			emit(failed(id, err))
			continue
		}
		defer release()
		held[id] = t
	}
	var leaving []*departure
	for _, id := range ids {
		t := held[id]
		switch {
		case t == nil:
		case t.Status == threads.Running:
			emit(alreadyRunning(t, board))
		default:
			d := &departure{Thread: t, before: *t}
			if d.Err = checkCanOpen(t); d.Err == nil {
				d.Notes, d.Err = plan(t)
			}
			if d.Err != nil {
				emit(failed(id, d.Err))
				continue
			}
			leaving = append(leaving, d)
		}
	}
	if len(leaving) == 0 {
		return nil
	}
	if err := p.authorise(ctx, verb, leaving, portBase); err != nil {
		return err
	}
	var opening, waiting []*departure
	for _, d := range leaving {
		if d.Opening() {
			opening = append(opening, d)
		} else {
			waiting = append(waiting, d)
		}
	}
	each(opening, func(d *departure) {
		p.open(ctx, d, os.Environ())
		emit(d.result())
	})
	return p.leaveToRunner(ctx, waiting, emit)
}

func alreadyRunning(t *threads.Thread, board []sighted) Result {
	s := sighted{Thread: t}
	if i := slices.IndexFunc(board, func(s sighted) bool { return s.ID == t.ID }); i >= 0 {
		s.seen = board[i].seen
	}
	return Result{Thread: view(s), Notes: []string{"it is running already, and was left as it is"}}
}

func checkCanOpen(t *threads.Thread) error {
	if t.Status == threads.Done && !t.Archived {
		return fault.New(fault.WrongState, "%s is done", t.ID).WithFix(`for more work, propose a thread with "after": ["%s"]`, t.ID)
	}
	return checkNotArchived(t)
}

func (d *departure) result() Result {
	d.Result.Thread = view(sighted{Thread: d.Thread})
	if d.Err == nil {
		d.Result.Thread.Runs = planView(d.Plan)
		d.Next = []string{"agents wait " + string(d.Project)}
	}
	return d.Result
}

// authorise queues the threads with their plans and receipts, and claims slots for those that may open now.
func (p *Project) authorise(ctx context.Context, verb string, leaving []*departure, portBase int) error {
	return p.updateProject(ctx, func(tx store.Querier, record *records.Project) error {
		if err := p.project(record).checkInCharge(); err != nil {
			return err
		}
		record.ToolDirs = toolDirs()
		queue, err := loadQueue(ctx, tx, record)
		if err != nil {
			return err
		}
		pool := portPool{next: portBase}
		if pool.taken, err = records.Ports(ctx, tx); err != nil {
			return err
		}
		now := time.Now()
		for i, d := range leaving {
			t := queue.byID[d.ID]
			// `propose --replace` takes no lock, and what was planned must be what is on record.
			if !reflect.DeepEqual(t.Spec, d.before.Spec) {
				return fault.New(fault.WrongState, "%s was proposed anew just now", t.ID).WithFix("look at it, then run the same command again")
			}
			t.Plan, t.Checkout, t.Machine = d.Plan, d.Checkout, d.Machine
			t.Plan.Queued = now.Add(time.Duration(i))
			if t.Checkout.Port == 0 {
				if t.Checkout.Port, err = pool.take(); err != nil {
					return err
				}
			}
			t.Become(threads.Queued, store.Now())
			d.Thread = t
			if why := queue.claim(t); why != "" {
				d.Notes = append(d.Notes, why)
			}
			if err := records.SaveThread(ctx, tx, t); err != nil {
				return err
			}
			d.Receipt, err = p.receipt(ctx, tx, store.Receipt{What: verb, Thread: string(t.ID), Detail: describe(t.Plan)})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func describe(plan *threads.Plan) string {
	if plan.Engine.Unattended {
		return plan.Engine.Name + ", unattended"
	}
	return plan.Engine.Name
}

func (p *Project) leaveToRunner(ctx context.Context, waiting []*departure, emit func(Result)) error {
	if len(waiting) == 0 {
		return nil
	}
	var ids []threads.ID
	for _, d := range waiting {
		ids = append(ids, d.ID)
	}
	err := p.ensureRunner(ctx, ids...)
	for _, d := range waiting {
		if err != nil {
			d.Err = fmt.Errorf("it is queued, but the runner that would open it did not start: %w", err)
		}
		emit(d.result())
	}
	return nil
}
