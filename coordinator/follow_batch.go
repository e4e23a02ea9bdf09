package coordinator

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"agents/coordinator/internal/records"
	"agents/coordinator/landing"
	"agents/internal/git"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/sessions"
	"agents/threads"
	"agents/threads/worktree"
)

// A lane is the ground that its queue acts on.
var _ landing.Ground = (*lane)(nil)

// Merge touches no checkout.
func (n *lane) Merge(ctx context.Context, onto string, c landing.Candidate) (string, []string, error) {
	commit, conflicts, err := git.At(n.base.Clone).Merge(ctx, onto, c.Head, fmt.Sprintf("Merge thread %s of %s", c.ID, n.Slug))
	if err != nil {
		if fork, unknown := git.At(n.base.Clone).MergeBase(ctx, onto, c.Head); fork == "" && unknown == nil {
			return "", []string{"(every file: the two share no history)"}, nil
		}
	}
	return commit, conflicts, err
}

// Test gives up as soon as one of those that it runs for is withdrawn.
func (n *lane) Test(ctx context.Context, commit string, commands []string, sake []landing.Candidate) (landing.Verdict, error) {
	if len(commands) == 0 {
		return landing.Verdict{}, nil
	}
	t, err := records.LoadThread(ctx, n.db, n.Slug, sake[0].ID)
	if err != nil {
		return landing.Verdict{}, err
	}
	trial := n.trial(t.Checkout)
	if trial.Env, err = n.trialEnv(ctx); err != nil {
		return landing.Verdict{}, err
	}
	trial.Route = n.route
	log := n.file("landing", fmt.Sprintf("%s-%s-%s.log", store.Now().Format("20060102T150405"), git.Short(commit), sessions.NewToken()[:4]))
	if err := n.setStage(ctx, sake, threads.StageTesting, "its log is "+log); err != nil {
		return landing.Verdict{}, err
	}
	testing, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for tick := time.Tick(time.Second); testing.Err() == nil; <-tick {
			if errors.Is(n.checkWanted(testing, sake), landing.ErrStale) {
				stop(landing.ErrStale)
			}
		}
	}()
	v, err := trial.Run(testing, commit, commands, log)
	if testing.Err() != nil {
		err = context.Cause(testing)
	}
	if v.Failure != "" || err != nil {
		_ = n.setStage(ctx, sake, threads.StageQueued, "")
	}
	return v, err
}

// trial is in the private worktree for a thread's repository, which lies beside the thread's own.
func (p *Project) trial(beside *threads.Checkout) landing.Trial {
	token := digest(fmt.Appendln(nil, p.home.State, p.Slug, p.record.Created.Unix(), beside.Clone))
	return landing.Trial{Tree: worktree.Worktree{
		Owner:    threads.Worker{Project: p.Slug, Thread: landingID},
		Checkout: threads.Checkout{Clone: beside.Clone, Token: token, Path: filepath.Join(filepath.Dir(beside.Path), string(landingID)+"-"+token[:6])},
	}}
}

// trialEnv gives the tests ports of their own, and no more say than the workers who wrote them.
func (l *Lander) trialEnv(ctx context.Context) ([]string, error) {
	cfg, err := l.home.Load()
	if err != nil {
		return nil, err
	}
	// Well past the blocks that the next threads will get, and apart from other runners'.
	const blocks = 100
	spread, _ := strconv.ParseUint(digest([]byte(l.Slug))[:4], 16, 16)
	pool := portPool{next: min(cfg.PortBase+(blocks+int(spread%blocks))*threads.PortsPerThread, 65000)}
	if pool.taken, err = records.Ports(ctx, l.db); err != nil {
		return nil, err
	}
	port, err := pool.take()
	return slices.Concat(l.env(), []string{"AGENTS_PROJECT=" + string(l.Slug), "AGENTS_THREAD=" + string(landingID), "AGENTS_PORT=" + strconv.Itoa(port)}), err
}

// checkWanted returns ErrStale unless every candidate is still to land as it is.
func (l *Lander) checkWanted(ctx context.Context, cs []landing.Candidate) error {
	if project, err := records.LoadProject(ctx, l.db, l.Slug); err != nil {
		return err
	} else if project.Archived {
		return landing.ErrStale
	}
	for _, c := range cs {
		t, err := records.LoadThread(ctx, l.db, l.Slug, c.ID)
		if err != nil {
			return err
		}
		if !holds(t, c) {
			return landing.ErrStale
		}
		if r, err := l.readiness(ctx, t); err != nil {
			return err
		} else if r.Head != c.Head {
			return landing.ErrStale
		}
	}
	return nil
}

// holds reports whether a thread is still on the turn in the queue that c was made for.
func holds(t *threads.Thread, c landing.Candidate) bool {
	return t.Following() && t.Landing.Ticket() == c.Ticket
}

// whileWanted does what cannot be taken back, with no room for a withdrawal between the check and the deed.
func (l *Lander) whileWanted(ctx context.Context, cs []landing.Candidate, do func() error) error {
	var ids []threads.ID
	for _, c := range cs {
		ids = append(ids, c.ID)
	}
	if _, err := l.reconcileFor(ctx, ids); err != nil { // a worker may have taken its word back
		return err
	}
	release, err := lock.Take(ctx, l.landingLock())
	if err != nil {
		return err
	}
	defer release()
	if err := l.checkWanted(ctx, cs); err != nil {
		return err
	}
	return do()
}

// Land records the evidence, moves the base, and closes the threads.
func (n *lane) Land(ctx context.Context, from, to string, cs []landing.Candidate, v landing.Verdict) error {
	evidence := "it was followed with --no-test"
	if v.Log != "" {
		evidence = "the tests passed; the log is " + v.Log
	}
	passed := map[threads.ID]threads.Landed{}
	for _, c := range cs {
		passed[c.ID] = threads.Landed{Commit: to, Head: c.Head, Evidence: evidence}
	}
	if err := n.whileWanted(ctx, cs, func() error {
		if err := n.change(ctx, cs, func(_ store.Querier, t *threads.Thread) error {
			t.Landing.Passed = new(passed[t.ID])
			return nil
		}); err != nil {
			return err
		}
		return n.base.Move(ctx, from, to)
	}); err != nil {
		return err
	}
	errs := make([]error, len(cs))
	each(cs, func(c landing.Candidate) { errs[slices.Index(cs, c)] = n.finish(ctx, c, passed[c.ID]) })
	return errors.Join(errs...)
}

// Refuse starts a round, or gives the landing up.
func (n *lane) Refuse(ctx context.Context, c landing.Candidate, r landing.Refusal) error {
	cs := []landing.Candidate{c}
	if err := n.whileWanted(ctx, cs, func() error {
		return n.change(ctx, cs, func(tx store.Querier, t *threads.Thread) error { return n.sendBack(ctx, tx, t, r) })
	}); err != nil {
		return err
	}
	// Now, since the rest of the batch may be long in testing. The next step tries again, and shows what fails.
	if t, err := records.LoadThread(ctx, n.db, n.Slug, c.ID); err == nil && t.Mending() {
		_ = n.tell(ctx, t)
	}
	return nil
}
