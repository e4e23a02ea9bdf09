package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"agents/allowlist"
	"agents/coordinator/internal/records"
	"agents/internal/git"
	"agents/internal/store"
	"agents/sessions"
	"agents/sessions/engines"
	"agents/sessions/remote"
	"agents/threads"
)

// open opens a thread that has claimed a slot, and leaves the outcome in d.
func (p *Project) open(ctx context.Context, d *departure, env []string) {
	opened, err := p.tryOpen(ctx, d, env)
	d.Notes = append(d.Notes, opened.Notes...)
	var t *threads.Thread
	if d.Err = err; err == nil {
		t, d.Err = p.recordOpened(ctx, d.ID, opened)
	} else {
		t, err = p.recordNotOpened(ctx, d, opened)
		d.Err = errors.Join(d.Err, err)
	}
	if t != nil {
		d.Thread = t
	}
}

func (p *Project) tryOpen(ctx context.Context, d *departure, env []string) (sessions.Opened, error) {
	// An exited thread's pane still shows its last screen, and an orphan may have left processes.
	notes, err := p.host(d.Thread).End(ctx, d.Thread)
	if d.Notes = append(d.Notes, notes...); err != nil {
		return sessions.Opened{}, err
	}
	checkout := *d.Checkout
	if checkout.Start == "" {
		if notes, err = p.chooseStart(ctx, d.Thread, &checkout); err != nil {
			return sessions.Opened{}, err
		}
		d.Notes = append(d.Notes, notes...)
	}
	t, err := p.update(ctx, d.ID, func(_ store.Querier, t *threads.Thread) error {
		if t.Plan.Engine.Kind == engines.Claude && d.before.Run == nil {
			// Named before it is written, so that after a kill it is still known for ours.
			checkout.AllowList = filepath.Join(checkout.Path, allowlist.ClaudeFile)
		}
		closeRun(t)
		t.Checkout, t.Run, t.Activity.Turn = &checkout, sessions.NewRun(t.Plan.Socket), threads.TurnWorking
		if t.Report != nil && !t.Plan.Quiet {
			t.Report.Superseded = true
		}
		return nil
	})
	if err != nil {
		return sessions.Opened{}, err
	}
	d.Thread = t
	brief, err := p.brief(ctx, t)
	if err != nil {
		return sessions.Opened{}, err
	}
	return p.host(t).Open(ctx, sessions.Opening{Thread: t, Brief: brief, Env: envFor(ctx, t, env)})
}

// chooseStart sets the commit that a new thread begins from: the base, with its predecessors' work merged in.
func (p *Project) chooseStart(ctx context.Context, t *threads.Thread, c *threads.Checkout) (notes []string, err error) {
	start, err := baseCommit(ctx, c.Clone, c.Base)
	if err != nil {
		return nil, err
	}
	tip, err := readRef(ctx, c.Clone, git.BranchRef(c.Branch))
	if err != nil {
		return nil, err
	}
	if tip != "" && !c.Adopted { // made while this one was queued
		return nil, branchTaken(c.Branch)
	}
	for _, id := range t.After {
		earlier, err := records.LoadThread(ctx, p.db, p.Slug, id)
		if err != nil {
			return nil, err
		}
		if earlier.Status != threads.Done && landedCommit(earlier) == "" {
			notes = append(notes, fmt.Sprintf("it starts without the work of %s, which was archived unfinished", id))
		}
		if earlier.Repo != t.Repo || earlier.Accepted == nil || earlier.Accepted.Head == "" {
			continue
		}
		head := cmp.Or(landedCommit(earlier), earlier.Accepted.Head)
		merged, conflicts, err := git.At(c.Clone).Merge(ctx, start, head, fmt.Sprintf("Merge thread %s into %s", id, t.ID))
		switch {
		case err != nil:
			return nil, err
		case len(conflicts) > 0 || c.Adopted:
			c.Unmerged = append(c.Unmerged, head)
			notes = append(notes, fmt.Sprintf("the work of %s could not be merged in; its brief tells the worker to do that", id))
		default:
			start = merged
		}
	}
	if c.Start = start; c.Adopted {
		c.Start, err = git.At(c.Clone).MergeBase(ctx, start, git.BranchRef(c.Branch))
		if c.Start == "" {
			c.Start = tip
		}
	}
	return notes, err
}

func (p *Project) brief(ctx context.Context, t *threads.Thread) (string, error) {
	b := threads.Briefing{Thread: t}
	var err error
	if b.Charter, err = p.charter(); err != nil {
		return "", err
	}
	if b.Task, err = records.Brief(ctx, p.db, p.Slug, t.ID); err != nil {
		return "", err
	}
	others, err := records.Current(ctx, p.db, p.Slug)
	if err != nil {
		return "", err
	}
	for _, other := range others {
		// What is only proposed has not been authorised, so none of its words may reach a worker.
		if other.ID != t.ID && other.Repo == t.Repo && len(other.Owns) > 0 && other.Plan != nil && other.Status != threads.Done {
			b.Others = append(b.Others, other.Spec)
		}
	}
	if t.Standing.Ahead > 0 {
		b.Commits, _ = git.At(t.Checkout.Clone).Run(ctx, "log", "-n", "40", "--format=- %h %s", t.Standing.Head, "^"+t.Standing.Base, "^"+t.Checkout.Start, "--")
	}
	return b.String(), nil
}

func (p *Project) recordOpened(ctx context.Context, id threads.ID, opened sessions.Opened) (*threads.Thread, error) {
	return p.update(ctx, id, func(_ store.Querier, t *threads.Thread) error {
		opened.Run.ExitCode = t.Run.ExitCode // it may have exited already
		t.Run, t.Intent, t.Checkout.AllowList = &opened.Run, nil, opened.AllowList
		t.Become(threads.Running, store.Now())
		return nil
	})
}

// recordNotOpened puts a thread back as it was if nothing was made, and otherwise leaves it stopped with its worktree.
func (p *Project) recordNotOpened(ctx context.Context, d *departure, opened sessions.Opened) (*threads.Thread, error) {
	if _, err := p.host(d.Thread).End(ctx, d.Thread); err != nil && opened.Run.Pane != "" || remote.Lost(err) && opened.Made {
		return nil, nil // a pane may be left, so the intent stays for a later verb to settle
	}
	return p.update(ctx, d.ID, func(tx store.Querier, t *threads.Thread) error {
		t.Intent = nil
		if opened.Made {
			t.Checkout.AllowList = opened.AllowList
			closeRun(t)
			t.Become(threads.Stopped, store.Now())
		} else {
			old := d.before
			t.Machine = old.Machine
			t.Status, t.Since, t.Plan, t.Checkout, t.Run, t.Activity = old.Status, old.Since, old.Plan, old.Checkout, old.Run, old.Activity
			if t.Report != nil && old.Report != nil && t.Report.File == old.Report.File {
				t.Report.Superseded = old.Report.Superseded
			}
		}
		_, err := p.receipt(ctx, tx, store.Receipt{What: "open failed", Thread: string(t.ID), Detail: d.Err.Error()})
		return err
	})
}
