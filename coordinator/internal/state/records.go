package state

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"agents/coordinator/internal/caller"
	"agents/coordinator/internal/records"
	"agents/inbox"
	"agents/internal/store"
	"agents/threads"
)

// Records reads one project's records, and writes them in transactions.
type Records struct {
	// DB is for reading what has no method here.
	DB *store.DB

	files  Files
	caller *caller.Caller
	// project is as last read. One goroutine may refresh it while others read it.
	project atomic.Pointer[records.ProjectRecord]
}

// Project is the project's own record, as last read.
func (r *Records) Project() *records.ProjectRecord { return r.project.Load() }

// Refresh reads the project's own record again.
func (r *Records) Refresh(ctx context.Context) error {
	project, err := records.LoadProject(ctx, r.DB, r.files.Slug)
	if err != nil {
		return err
	}
	r.project.Store(project)
	return nil
}

// Thread returns a thread as last recorded, archived or not.
func (r *Records) Thread(ctx context.Context, id threads.ID) (*threads.Thread, error) {
	return records.LoadThread(ctx, r.DB, r.files.Slug, id)
}

// Current returns the threads as last recorded, less the archived.
func (r *Records) Current(ctx context.Context) ([]*threads.Thread, error) {
	return records.Current(ctx, r.DB, r.files.Slug)
}

// Unfinished is Current less the finished threads.
func (r *Records) Unfinished(ctx context.Context) ([]*threads.Thread, error) {
	return records.Unfinished(ctx, r.DB, r.files.Slug)
}

// Named returns the threads of these ids. It leaves out any that cannot be read, which the verb refuses in its turn.
func (r *Records) Named(ctx context.Context, ids []threads.ID) []*threads.Thread {
	var ts []*threads.Thread
	for _, id := range ids {
		if t, err := r.Thread(ctx, id); err == nil {
			ts = append(ts, t)
		}
	}
	return ts
}

// Charter reads PROJECT.md and MEMORY.md.
func (r *Records) Charter() (threads.Charter, error) {
	return r.files.Charter().Read(r.Project().Goal)
}

// Write runs a transaction, and then tells those who watch the project.
func (r *Records) Write(ctx context.Context, change func(*Tx) error) error {
	err := r.writeQuietly(ctx, change)
	if err == nil {
		r.files.Poke()
	}
	return err
}

func (r *Records) writeQuietly(ctx context.Context, change func(*Tx) error) error {
	return r.DB.Write(ctx, func(q store.Querier) error {
		tx := &Tx{DB: q, ctx: ctx, records: r, files: r.files}
		err := change(tx)
		return cmp.Or(tx.err, err)
	})
}

// Update is Write on one thread's record as it is now. It returns the record as changed.
func (r *Records) Update(
	ctx context.Context, id threads.ID, change func(*Tx, *threads.Thread) error,
) (t *threads.Thread, err error) {
	err = r.Write(ctx, func(tx *Tx) error {
		t, err = tx.Thread(id)
		if err != nil {
			return err
		}
		if err := change(tx, t); err != nil {
			return err
		}
		tx.Save(t)
		return nil
	})
	return t, err
}

// UpdateProject is Update for the project's own record. The handle shows the change only after Refresh.
func (r *Records) UpdateProject(ctx context.Context, change func(*Tx, *records.ProjectRecord) error) error {
	return r.Write(ctx, func(tx *Tx) error {
		project, err := records.LoadProject(ctx, tx.DB, r.files.Slug)
		if err != nil {
			return err
		}
		if err := change(tx, project); err != nil {
			return err
		}
		tx.SaveProject(project)
		return nil
	})
}

// Authorise is UpdateProject for a verb that leaves work pending. The caller must still be in charge as it commits.
func (r *Records) Authorise(ctx context.Context, change func(*Tx, *records.ProjectRecord) error) error {
	return r.UpdateProject(ctx, func(tx *Tx, project *records.ProjectRecord) error {
		if err := checkInCharge(project, r.caller); err != nil {
			return err
		}
		project.ToolDirs = ToolDirs()
		return change(tx, project)
	})
}

// AddReceipt records a receipt alone, for something that was done outside the store.
func (r *Records) AddReceipt(ctx context.Context, receipt store.Receipt) (added *store.Receipt, err error) {
	err = r.Write(ctx, func(tx *Tx) error {
		added = tx.Receipt(receipt)
		return nil
	})
	return added, err
}

// Announce files an event alone, in our own words. A key that was filed before writes nothing, and so wakes nobody.
func (r *Records) Announce(ctx context.Context, e inbox.Event) error {
	filed, err := inbox.Filed(ctx, r.DB, string(r.files.Slug), e.Key)
	if filed || err != nil {
		return err
	}
	return r.Write(ctx, func(tx *Tx) error {
		tx.Announce(e)
		return nil
	})
}

// AnnounceFailure tells, at most once a day, that a background duty failed. It wakes nobody.
func (r *Records) AnnounceFailure(ctx context.Context, duty inbox.Kind, cause error) error {
	key := string(duty) + ":" + time.Now().Format(time.DateOnly)
	return r.Announce(ctx, inbox.Event{Kind: duty, Key: key, Text: cause.Error(), Progress: true})
}

func (r *Records) who() string { return nameIn(r.Project(), r.caller) }
