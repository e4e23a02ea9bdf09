package coordinator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"agents/coordinator/internal/records"
	"agents/internal/git"
	"agents/internal/store"
	"agents/threads"
	"agents/threads/worktree"
)

// Autosave saves the uncommitted work of the threads that have run since a time. One at a time: nobody waits for it.
func (p *Project) Autosave(ctx context.Context, since time.Time) error {
	ts, err := records.Current(ctx, p.db, p.Slug)
	for _, t := range ts {
		ran := t.Status == threads.Running || t.Run != nil && !t.Since.Before(since.Truncate(time.Second))
		if !ran || t.Intent != nil || t.Checkout == nil || ctx.Err() != nil {
			continue
		}
		commit, saveErr := p.host(t).Autosave(ctx, t)
		if saveErr == nil && commit != "" {
			saveErr = p.write(ctx, func(tx store.Querier) error {
				_, err := p.receipt(ctx, tx, store.Receipt{What: "autosave", Thread: string(t.ID), Detail: git.Short(commit) + " " + worktree.Of(t).AutosaveRef()})
				return err
			})
		}
		if saveErr != nil {
			err = errors.Join(err, fmt.Errorf("the uncommitted work of %s could not be saved: %w", t.ID, saveErr))
		}
	}
	if err != nil && ctx.Err() == nil {
		_ = p.fileLapse(ctx, "autosave", err)
	}
	return err
}
