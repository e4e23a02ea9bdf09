package coordinator

import (
	"context"
	"sync"
	"time"

	"agents/coordinator/internal/records"
	"agents/internal/text"
	"agents/sessions/engines"
	"agents/threads"
)

// Screen returns a thread's screen as tmux draws it. It is the worker's output, control codes included.
func (p *Project) Screen(ctx context.Context, id threads.ID) (string, error) {
	t, err := records.LoadThread(ctx, p.db, p.Slug, id)
	if err != nil {
		return "", err
	}
	if t.Run == nil {
		return "", p.notOpened(t)
	}
	return p.host(t).Screen(ctx, t)
}

// Task returns a thread's brief as it was proposed.
func (p *Project) Task(ctx context.Context, id threads.ID) (string, error) {
	return records.Brief(ctx, p.db, p.Slug, id)
}

// WholeText returns all of the report, of which Text may be only the start.
func (r *ReportView) WholeText() string {
	if whole, err := text.ReadFile(r.File, 2*threads.MaxReport); err == nil {
		return whole
	}
	return r.Text
}

// Size is how much a thread has changed and used.
type Size struct {
	Added, Removed int
	Tokens         engines.Tokens
}

// Size measures a thread. One that has not been opened has none.
func (p *Project) Size(ctx context.Context, id threads.ID) (size Size, err error) {
	t, err := records.LoadThread(ctx, p.db, p.Slug, id)
	if err != nil || t.Checkout == nil || t.Checkout.Start == "" {
		return size, err
	}
	if tokens, _ := p.host(t).Tokens(ctx, t); tokens != nil {
		size.Tokens = *tokens
	}
	change, err := p.host(t).Diff(ctx, t, false)
	for _, file := range change.Files {
		size.Added, size.Removed = size.Added+file.Added, size.Removed+file.Removed
	}
	return size, err
}

// Changes tells when any project may have changed.
type Changes struct {
	tell     chan<- struct{}
	c        *Coordinator
	watching sync.Map // of slugs
}

// Changes will send to tell, without waiting, after each change. It watches nothing until Cover is called.
func (c *Coordinator) Changes(tell chan<- struct{}) *Changes { return &Changes{tell: tell, c: c} }

// Cover watches, until ctx ends, the projects that are not watched yet, and keeps their conflicts predicted.
func (w *Changes) Cover(ctx context.Context) {
	projects, _ := w.c.Projects(ctx) // what is missed now is covered the next time
	for _, p := range projects {
		if _, watched := w.watching.LoadOrStore(p.Slug, true); watched {
			continue
		}
		go func() {
			watch := p.Watch()
			defer watch.Close()
			for ctx.Err() == nil {
				select { // also at first: something may have changed before the watch began
				case w.tell <- struct{}{}:
				default:
				}
				if !p.looksOnly {
					_ = p.Foresee(ctx) // so that conflicts show with nothing ticking; `tick` tells what fails here
				}
				_ = watch.Next(ctx, time.Hour)
			}
		}()
	}
}
