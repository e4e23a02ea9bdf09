// Package coordinator holds the use cases: what each verb does to the record, and asks of a thread's machine.
// A verb records its intent, acts, and records the result with its receipt, so that any later verb can finish
// what a killed one began.
package coordinator

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"agents/coordinator/internal/records"
	"agents/internal/config"
	"agents/internal/fault"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/sessions"
	"agents/sessions/remote"
	"agents/threads"
)

// Coordinator acts for one caller.
type Coordinator struct {
	home  config.Home
	db    *store.DB
	local sessions.Host
	fleet *remote.Fleet
	me    func() records.Lead
	// actor is set for a caller that is no lead or person: a worker, or the runner.
	actor string
	// looksOnly is set for a caller that sees the true state but may not record it.
	looksOnly bool
}

// Open opens the store.
func Open(ctx context.Context, home config.Home) (*Coordinator, error) {
	db, err := store.Open(ctx, home.Database(), records.Migrations())
	if err != nil {
		return nil, err
	}
	c := &Coordinator{home: home, db: db, local: sessions.Host{Home: home}, fleet: remote.NewFleet(home), me: sync.OnceValue(identify), looksOnly: db.ReadOnly}
	if worker, is := threads.CurrentWorker(home); is {
		c.actor, c.looksOnly = worker.String(), true
	}
	return c, nil
}

// Close closes the store.
func (c *Coordinator) Close() error {
	c.fleet.Close()
	return c.db.Close()
}

// Explain gives an error from the store its code and fix.
func (c *Coordinator) Explain(err error) error { return c.db.Explain(err) }

// Project is a coordinator at work on one project.
type Project struct {
	*Coordinator
	Slug   threads.Slug
	record *records.Project // as it was when the verb began
}

// Project finds a project, archived or not.
func (c *Coordinator) Project(ctx context.Context, slug threads.Slug) (*Project, error) {
	record, err := records.LoadProject(ctx, c.db, slug)
	if err != nil {
		return nil, err
	}
	return c.project(record), nil
}

// Projects returns those that are not archived.
func (c *Coordinator) Projects(ctx context.Context) ([]*Project, error) {
	all, err := records.Projects(ctx, c.db)
	var open []*Project
	for _, record := range all {
		if !record.Archived {
			open = append(open, c.project(record))
		}
	}
	return open, err
}

func (c *Coordinator) project(record *records.Project) *Project {
	return &Project{Coordinator: c, Slug: record.Slug, record: record}
}

// Result is what a verb did, to a project or to one of its threads.
type Result struct {
	Thread  *View
	Receipt *store.Receipt
	Notes   []string
	Next    []string
	// Err is set in the result of one thread among several.
	Err error
}

func failed(id threads.ID, err error) Result { return Result{Thread: &View{ID: id}, Err: err} }

// file is the path of something in the project's folder.
func (p *Project) file(name ...string) string {
	return filepath.Join(p.home.Project(string(p.Slug)), filepath.Join(name...))
}

func (p *Project) folder(id threads.ID) threads.Folder { return threads.FolderOf(p.home, p.Slug, id) }

// write runs a transaction, and then tells those who watch the project.
func (p *Project) write(ctx context.Context, change func(tx store.Querier) error) error {
	err := p.db.Write(ctx, change)
	if err == nil {
		p.poke()
	}
	return err
}

func (p *Project) poke() { _ = os.WriteFile(p.file(changedFile), []byte{'\n'}, 0o600) }

// receipt adds the caller's receipt to a transaction.
func (p *Project) receipt(ctx context.Context, tx store.Querier, r store.Receipt) (*store.Receipt, error) {
	if r.Project = string(p.Slug); r.Who == "" {
		r.Who = p.who()
	}
	return store.AddReceipt(ctx, tx, r)
}

// update changes a thread's record as it is now, in one transaction with whatever else change writes.
func (p *Project) update(ctx context.Context, id threads.ID, change func(tx store.Querier, t *threads.Thread) error) (t *threads.Thread, err error) {
	err = p.write(ctx, func(tx store.Querier) error {
		if t, err = records.LoadThread(ctx, tx, p.Slug, id); err != nil {
			return err
		}
		if err := change(tx, t); err != nil {
			return err
		}
		return records.SaveThread(ctx, tx, t)
	})
	return t, err
}

// updateProject is update for the project's own record.
func (p *Project) updateProject(ctx context.Context, change func(tx store.Querier, record *records.Project) error) error {
	return p.write(ctx, func(tx store.Querier) error {
		record, err := records.LoadProject(ctx, tx, p.Slug)
		if err != nil {
			return err
		}
		if err := change(tx, record); err != nil {
			return err
		}
		return records.SaveProject(ctx, tx, record)
	})
}

// refresh reads the project's record again.
func (p *Project) refresh(ctx context.Context) error {
	record, err := records.LoadProject(ctx, p.db, p.Slug)
	if err == nil {
		p.record = record
	}
	return err
}

// hold takes a thread's lock, which lets one verb at a time open or end it, and returns its record with
// nothing left half done.
func (p *Project) hold(ctx context.Context, id threads.ID) (t *threads.Thread, release func(), err error) {
	if _, err := records.LoadThread(ctx, p.db, p.Slug, id); err != nil {
		return nil, nil, err
	}
	if release, err = lock.Take(ctx, p.folder(id).Lock()); err != nil {
		return nil, nil, err
	}
	if t, err = p.finishIntent(ctx, id); err != nil {
		release()
		return nil, nil, err
	}
	return t, release, nil
}

func checkNotArchived(t *threads.Thread) error {
	if t.Archived {
		return fault.New(fault.WrongState, "thread %s is archived", t.ID).WithFix("propose a new thread; its `branch` can name the old one's")
	}
	return nil
}

// each runs do for the items side by side, a few at a time.
func each[T any](items []T, do func(T)) {
	turns := make(chan struct{}, 8)
	var running sync.WaitGroup
	for _, item := range items {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			do(item)
		})
	}
	running.Wait()
}
