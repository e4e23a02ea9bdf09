package service

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"agents/guard/internal/ledger"
	"agents/internal/clock"
)

// Records wait in the spool for this long at most, or until there are this many.
const (
	flushEvery = time.Second
	flushAt    = 500
)

// recorder keeps the service's ledger: it moves calls into it in the background, and forgets old ones.
type recorder struct {
	spool *ledger.Spool
	hurry chan struct{}
	stop  func() error
	log   func(error)
	// These say whether the last attempt to write each failed.
	spoolFails, ledgerFails atomic.Bool
}

// startRecorder takes in what a kill left, and forgets what is older than the retention, now and every hour.
func startRecorder(ctx context.Context, l *ledger.Ledger, o Options) (*recorder, error) {
	ctx = context.WithoutCancel(ctx) // the last calls are stored after the signal
	began, steady := clock.Now(), time.Now()
	prune := func() error {
		if o.Retention == 0 {
			return nil
		}
		// A clock that jumps ahead must not make everything old at once.
		passed := min(time.Since(steady), clock.Now().Sub(began))
		return l.Prune(ctx, began.Add(passed-o.Retention))
	}
	r := &recorder{spool: l.Spool(o.Folder), hurry: make(chan struct{}, 1), log: o.Log}
	if r.log == nil {
		r.log = func(error) {}
	}
	if err := errors.Join(r.flush(ctx), prune()); err != nil {
		return nil, err
	}
	quit := make(chan struct{})
	r.stop = func() error {
		quit <- struct{}{}
		return r.flush(ctx)
	}
	go func() {
		due, hourly := time.Tick(flushEvery), time.Tick(time.Hour)
		for {
			var err error
			known := r.ledgerFails.Load()
			select {
			case <-quit:
				return
			case <-hourly:
				err = prune()
			case <-due:
				if r.spoolFails.Load() { // a service that is taken for ill may get no call to prove it well
					r.spoolFails.Store(r.spool.Probe() != nil)
				}
				err = r.flush(ctx)
			case <-r.hurry:
				err = r.flush(ctx)
			}
			if err != nil && !known {
				r.log(err)
			}
		}
	}()
	return r, nil
}

// add records a call. Once it has returned, a kill cannot lose that call.
func (r *recorder) add(record ledger.Record) error {
	waiting, err := r.spool.Add(record)
	if known := r.spoolFails.Swap(err != nil); err != nil && !known {
		r.log(err)
	}
	if waiting == flushAt {
		select {
		case r.hurry <- struct{}{}:
		default:
		}
	}
	return err
}

// flush stores all that was added. Whatever reads the ledger for a person calls it first.
func (r *recorder) flush(ctx context.Context) error {
	err := r.spool.Flush(context.WithoutCancel(ctx)) // that a caller leaves is no fault of the ledger's
	r.ledgerFails.Store(err != nil)
	return err
}

func (r *recorder) failing() bool { return r.spoolFails.Load() || r.ledgerFails.Load() }
