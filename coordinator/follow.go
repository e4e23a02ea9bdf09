package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"agents/coordinator/internal/records"
	"agents/coordinator/landing"
	"agents/internal/config"
	"agents/internal/fault"
	"agents/internal/git"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/internal/text"
	"agents/sessions"
	"agents/threads"
)

// FollowOptions are the flags of `follow`.
type FollowOptions struct {
	PR     string
	Pin    bool
	NoTest bool
	// Limit, if set, replaces the repository's time limit for tests.
	Limit time.Duration
}

// landingID stands for the landing where a thread's id is wanted. No thread can have it.
const landingID threads.ID = "_landing"

// Follow pins how each thread is to be tested and landed, and leaves that to the runner.
func (p *Project) Follow(ctx context.Context, ids []threads.ID, options FollowOptions, emit func(Result)) error {
	if err := p.checkInCharge(); err != nil {
		return err
	}
	if err := sessions.CheckSocket(ctx, sessions.DefaultSocket()); err != nil {
		return err
	}
	began := time.Now()
	return p.byMachine(ctx, ids, func(ctx context.Context, one part) error {
		f := follower{Project: one.Project, FollowOptions: options, began: began, order: ids, routes: map[string]threads.Route{}, unpushed: map[threads.ID]string{}}
		return f.follow(ctx, one.ids, emit)
	})
}

func (f follower) follow(ctx context.Context, ids []threads.ID, emit func(Result)) (err error) {
	p := f.Project
	if f.board, err = p.reconcileFor(ctx, ids); err != nil {
		return err
	}
	var followed []*threads.Thread
	for _, id := range ids {
		t, err := records.LoadThread(ctx, p.db, p.Slug, id)
		if err == nil && t.Status == threads.Done && landedCommit(t) != "" {
			emit(Result{Thread: view(sighted{Thread: t}), Notes: []string{"it has landed already"}})
			continue
		}
		if err == nil {
			err = f.plan(ctx, t)
		}
		if err != nil {
			emit(failed(id, err))
			continue
		}
		followed = append(followed, t)
	}
	if len(followed) == 0 {
		return nil
	}
	// Held until the runner is up, so that nobody takes it for dead meanwhile.
	release, err := lock.Take(ctx, p.landingLock())
	if err != nil {
		return err
	}
	defer release()
	results, err := f.save(ctx, followed)
	if err != nil {
		return err
	}
	err = p.ensureRunner(ctx, landingID)
	for _, result := range results {
		if err != nil {
			result.Err = fmt.Errorf("it is followed, but the runner that would land it did not start: %w", err)
		}
		emit(result)
	}
	return nil
}

// landingLock is held while a base is being moved, and by a verb that changes what may be landed.
func (p *Project) landingLock() string { return p.file("landing.lock") }

// follower works out what `follow` will run, from the user's clone.
type follower struct {
	*Project
	FollowOptions
	// began and order keep the threads in the order named, whichever machine answers first.
	began  time.Time
	order  []threads.ID
	board  []sighted
	routes map[string]threads.Route
	// unpushed is worked out with the plan, since git is not run while the store is locked.
	unpushed map[threads.ID]string
}

// plan sets the thread's Landing.
func (f follower) plan(ctx context.Context, t *threads.Thread) error {
	if err := checkNotArchived(t); err != nil {
		return err
	}
	if t.Checkout == nil || f.Pin && t.Checkout.Start == "" {
		return f.notOpened(t)
	}
	route, err := f.route(ctx, t.Checkout)
	if err != nil {
		return err
	}
	l := &threads.Landing{Route: route, Stage: threads.StageWaiting}
	if route.Way != threads.LandPR && !f.NoTest {
		if l.Test = cmp.Or(route.Repo.TestCommand, t.TestCommand); strings.TrimSpace(l.Test) == "" {
			return fault.New(fault.InvalidInput, "neither the repository nor %s has a test command, so it would land untested", t.ID).
				WithFix(`put test_command = "…" in .agents.toml, or pass --no-test`)
		}
		l.Common = route.Repo.TestCommand != "" || slices.ContainsFunc(f.board, func(s sighted) bool { return s.ID != t.ID && s.TestCommand == l.Test })
	}
	if f.Pin {
		if l.Pin = t.Standing.Head; l.Pin == "" || l.Pin == t.Checkout.Start {
			return fault.New(fault.WrongState, "%s has no commit to pin", t.ID).WithFix("follow it without --pin, or once it has committed")
		}
		l.PinDone = landing.Vouched(t) == l.Pin
	}
	t.Landing = l
	f.unpushed[t.ID] = warnUnpushed(ctx, t)
	return f.adoptPR(ctx, t)
}

// warnUnpushed says so if a thread starts from commits of the user's that the remote lacks, since landing publishes those too.
func warnUnpushed(ctx context.Context, t *threads.Thread) string {
	c, onto := t.Checkout, landingRef(t)
	if onto == c.Base {
		return ""
	}
	repo, shared := git.At(c.Clone), c.Base
	if c.Start != "" {
		shared, _ = repo.MergeBase(ctx, cmp.Or(t.Standing.Head, c.Start), c.Base)
	}
	out, _ := repo.Run(ctx, "rev-list", shared, "^"+onto, "--") // a remote that was never fetched gives nothing to compare
	if out == "" {
		return ""
	}
	return fmt.Sprintf("landing it also pushes %s of your %s that %s lacks", text.Count(len(strings.Fields(out)), "commit"), git.ShortRef(c.Base), git.ShortRef(onto))
}

func (f follower) route(ctx context.Context, c *threads.Checkout) (route threads.Route, err error) {
	if route, known := f.routes[c.Clone]; known {
		return route, nil
	}
	if route.Repo, err = config.LoadRepo(c.Clone); err != nil {
		return route, err
	}
	route.Way, route.NoTest, route.Limit = cmp.Or(route.Repo.Land, f.record.Land), f.NoTest, cmp.Or(f.Limit, route.Repo.TestTimeout, verifyLimit)
	if f.PR != "" {
		route.Way = threads.LandPR
	} else if f.record.LandChosen {
		route.Way = f.record.Land
	}
	switch {
	case route.Way != threads.LandLocal:
		route.Remote, route.Branch, err = landing.Upstream(ctx, c.Clone, c.Base)
	case !strings.HasPrefix(c.Base, git.BranchRef("")):
		err = fault.New(fault.WrongState, "the base, %s, is a remote's branch, and nothing can land on that locally", git.ShortRef(c.Base)).
			WithFix(`put land = "push" or land = "pr" in .agents.toml`)
	}
	if err == nil && route.Way == threads.LandPR {
		route.Forge, err = f.findForge(ctx, c.Clone, route.Remote)
	}
	if err == nil {
		f.routes[c.Clone] = route
	}
	return route, err
}

// save records the plans in one transaction, so that the runner finds them together and tests them as one batch.
func (f follower) save(ctx context.Context, planned []*threads.Thread) (results []Result, err error) {
	err = f.updateProject(ctx, func(tx store.Querier, record *records.Project) error {
		if err := f.project(record).checkInCharge(); err != nil {
			return err
		}
		record.ToolDirs = toolDirs()
		for _, plan := range planned {
			t, err := records.LoadThread(ctx, tx, f.Slug, plan.ID)
			if err != nil {
				return err
			}
			l := plan.Landing
			if l.Followed = f.began.Add(time.Duration(slices.Index(f.order, t.ID))); t.Mending() {
				l.Back, l.Stage, l.Why = t.Landing.Back, t.Landing.Stage, t.Landing.Why
			}
			if t.Landing != nil {
				l.Passed = t.Landing.Passed
			}
			if t.Landing, t.Landed = l, nil; f.PR != "" {
				t.PR = plan.PR
			}
			result := Result{Next: []string{"agents wait " + string(f.Slug)}}
			if ready := landing.Ready(t, t.Standing.Head); ready.Head != "" {
				l.Stage = threads.StageQueued
			} else if l.Back == nil {
				l.Why, result.Notes = ready.Why, []string{"its landing waits: " + ready.Why}
			}
			if note := f.unpushed[t.ID]; note != "" {
				result.Notes = append(result.Notes, note)
			}
			if _, err := f.markRead(ctx, tx, t); err != nil {
				return err
			}
			if err := records.SaveThread(ctx, tx, t); err != nil {
				return err
			}
			if result.Receipt, err = f.receipt(ctx, tx, store.Receipt{What: "follow", Thread: string(t.ID), Detail: describeLanding(l)}); err != nil {
				return err
			}
			result.Thread = view(sighted{Thread: t})
			result.Thread.Landing.showPlan(t)
			results = append(results, result)
		}
		return nil
	})
	return results, err
}

func describeLanding(l *threads.Landing) string {
	words := l.Route.Way
	if l.Pin != "" {
		words += ", pinned to " + git.Short(l.Pin)
	}
	if l.Route.NoTest {
		words += ", untested"
	}
	return words
}

// Unfollow withdraws landings. Once it returns, those branches have either landed or will not.
func (p *Project) Unfollow(ctx context.Context, ids []threads.ID, emit func(Result)) error {
	if err := p.checkNotDeposed(); err != nil {
		return err
	}
	release, err := lock.Take(ctx, p.landingLock())
	if err != nil {
		return err
	}
	defer release()
	for _, id := range ids {
		var result Result
		t, err := p.update(ctx, id, func(tx store.Querier, t *threads.Thread) (err error) {
			if t.Landing == nil {
				result.Notes = []string{"it was not being followed"}
				return nil
			}
			if p.hasMoved(ctx, t) {
				return fault.New(fault.WrongState, "%s has just landed", id).WithFix("to take it out of the base again, revert it there")
			}
			if t.Landing = nil; t.PR != nil && t.PR.URL != "" {
				result.Notes = []string{"its pull request stays as it is"}
			}
			result.Receipt, err = p.receipt(ctx, tx, store.Receipt{What: "follow --cancel", Thread: string(id)})
			return err
		})
		if err != nil {
			emit(failed(id, err))
			continue
		}
		result.Thread = view(sighted{Thread: t})
		emit(result)
	}
	return nil
}

// hasMoved reports whether the base has taken a thread that is yet to be closed.
func (p *Project) hasMoved(ctx context.Context, t *threads.Thread) bool {
	if t.Landing.Passed == nil {
		return false
	}
	moved, _ := git.At(t.Checkout.Clone).IsAncestor(ctx, t.Landing.Passed.Commit, landingRef(t))
	return moved
}

// landingRef is the ref of the clone that shows what has landed.
func landingRef(t *threads.Thread) string {
	if route := t.Landing.Route; route.Remote != "" {
		return landing.Remote{Name: route.Remote}.Tracking(route.Branch)
	}
	return t.Checkout.Base
}

func (p *Project) checkNotLanding(t *threads.Thread) error {
	if !t.Following() {
		return nil
	}
	return fault.New(fault.WrongState, "%s is being landed", t.ID).WithFix("let it land, or withdraw it first: agents follow %s %s --cancel", p.Slug, t.ID)
}
