package forecast

import (
	"context"
	"fmt"

	"agents/coordinator/internal/landing"
	"agents/coordinator/internal/state"
	"agents/inbox"
	"agents/internal/git"
	"agents/threads"
)

// NoticeMerged records as landed the finished work that someone merged though nobody follows it. It ends no session,
// which only a prompted verb may. It asks git only about threads whose head or base has moved.
func NoticeMerged(ctx context.Context, p *state.Project, ts []*threads.Thread) error {
	for _, seen := range ts {
		now := seen.Standing
		if seen.Following() || seen.Landed != nil && seen.Landed.Head == now.Head || now == seen.Sought || landing.Vouched(seen) != now.Head {
			continue
		}
		// A repository that cannot be read is the business of the verbs that need it.
		found, _ := landing.Find(ctx, *seen.Checkout, now.Head, now.Base)
		if _, err := p.Update(ctx, seen.ID, func(tx *state.Tx, t *threads.Thread) error {
			if t.Sought = now; found.Commit == "" || t.Following() {
				return nil
			}
			t.Landed, t.Landing = new(found.ByOthers(now.Head)), nil
			tx.Announce(inbox.Event{
				Kind: inbox.KindLanded, Thread: string(t.ID), Key: fmt.Sprintf("landed:%s:%s", t.ID, now.Head), Progress: true,
				Text: fmt.Sprintf("landed on %s as %s: %s", git.ShortRef(t.Checkout.Base), git.Short(found.Commit), t.Landed.Evidence),
			})
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
