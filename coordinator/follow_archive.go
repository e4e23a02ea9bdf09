package coordinator

import (
	"context"
	"sync"

	"agents/coordinator/landing"
	"agents/internal/git"
	"agents/internal/lock"
	"agents/threads"
)

// pauseLanding waits until no base is being moved, and keeps it so until resume is called.
func (p *Project) pauseLanding(ctx context.Context) (resume func(), err error) {
	return lock.Take(ctx, p.landingLock())
}

// sharedPause is pauseLanding for the parts of one verb, which do not wait for each other.
func (p *Project) sharedPause() func(context.Context) (resume func(), err error) {
	var mu sync.Mutex
	var holders int
	var release func()
	return func(ctx context.Context) (_ func(), err error) {
		mu.Lock()
		defer mu.Unlock()
		if holders == 0 {
			if release, err = p.pauseLanding(ctx); err != nil {
				return nil, err
			}
		}
		holders++
		return func() {
			mu.Lock()
			defer mu.Unlock()
			if holders--; holders == 0 {
				release()
			}
		}, nil
	}
}

// endLanding ends the runner between two moves of a base, and clears away the test run that it was in.
func (p *Project) endLanding(ctx context.Context, ts []*threads.Thread) error {
	resume, err := p.pauseLanding(ctx)
	if err != nil {
		return err
	}
	defer resume()
	if err := p.endRunner(ctx); err != nil {
		return err
	}
	swept := map[string]bool{}
	for _, t := range ts {
		if t.Checkout == nil || t.Landing == nil && t.Landed == nil {
			continue
		}
		if trial := p.trial(t.Checkout); !swept[trial.Tree.Path] {
			swept[trial.Tree.Path] = true
			_ = trial.Sweep(ctx) // with its repository gone there is nothing to clear
		}
	}
	return nil
}

// baseHolds reports whether deleting a branch at tip would lose nothing: the base, here or on its remote, has its work.
func baseHolds(ctx context.Context, t *threads.Thread, tip string) bool {
	c, repo := t.Checkout, git.At(t.Checkout.Clone)
	bases := []string{c.Base}
	if remote, branch, err := landing.Upstream(ctx, c.Clone, c.Base); err == nil {
		bases = append(bases, landing.Remote{Name: remote}.Tracking(branch))
	}
	for _, ref := range bases {
		base, _ := repo.Resolve(ctx, ref)
		if base == "" {
			continue
		}
		if held, _ := repo.IsAncestor(ctx, tip, base); held {
			return true
		}
		if t.Landed != nil && t.Landed.Head == tip {
			if held, _ := repo.IsAncestor(ctx, t.Landed.Commit, base); held {
				return true
			}
		}
		if found, err := landing.Find(ctx, *c, tip, base); err == nil && found.Commit != "" {
			return true
		}
	}
	return false
}
