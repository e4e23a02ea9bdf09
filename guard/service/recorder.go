package service

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"agents/guard/internal/ledger"
	"agents/internal/clock"
	"agents/internal/store"
)

// countsEvery is how long a call that raised no flag may be counted in memory alone.
const countsEvery = time.Second

// recorder stores calls in batches: all that arrive during one commit share the next.
type recorder struct {
	ledger  *ledger.Ledger
	failing atomic.Bool
	hurry   chan struct{}
	stop    func() error

	mu   sync.Mutex
	next *batch
}

type batch struct {
	records []ledger.Record
	done    chan struct{}
	err     error
}

// startRecorder also forgets what is older than retention, now and every hour.
func startRecorder(ctx context.Context, l *ledger.Ledger, retention time.Duration, log func(error)) (*recorder, error) {
	ctx = context.WithoutCancel(ctx) // the last batch is written after the signal
	began, steady := clock.Now(), time.Now()
	prune := func() error {
		if retention == 0 {
			return nil
		}
		// A clock that jumps ahead must not make everything old at once.
		passed := min(time.Since(steady), clock.Now().Sub(began))
		return l.Prune(ctx, began.Add(passed-retention))
	}
	if err := prune(); err != nil {
		return nil, err
	}
	quit, last := make(chan struct{}), make(chan error)
	r := &recorder{ledger: l, hurry: make(chan struct{}, 1), next: &batch{done: make(chan struct{})}}
	r.stop = func() error {
		close(quit)
		return <-last
	}
	go func() {
		counts, hourly := time.Tick(countsEvery), time.Tick(time.Hour)
		for {
			var err error
			select {
			case <-quit:
				last <- r.commit(ctx)
				return
			case <-hourly:
				err = prune()
			case <-counts:
				err = r.commit(ctx)
			case <-r.hurry:
				err = r.commit(ctx)
			}
			if err != nil && log != nil {
				log(err)
			}
		}
	}()
	return r, nil
}

// add records a call. One with a flag is on disk by the time this returns, so no flag that was answered for is lost.
func (r *recorder) add(record ledger.Record) error {
	r.mu.Lock()
	b := r.next
	b.records = append(b.records, record)
	r.mu.Unlock()
	if len(record.Fired) == 0 {
		return nil
	}
	return r.await(b)
}

// flush waits until all that was added is stored.
func (r *recorder) flush() error {
	r.mu.Lock()
	b := r.next
	r.mu.Unlock()
	return r.await(b)
}

func (r *recorder) await(b *batch) error {
	select {
	case r.hurry <- struct{}{}:
	default:
	}
	<-b.done
	return b.err
}

func (r *recorder) commit(ctx context.Context) error {
	r.mu.Lock()
	b := r.next
	r.next = &batch{done: make(chan struct{})}
	r.mu.Unlock()
	defer close(b.done)
	if len(b.records) > 0 {
		b.err = r.ledger.Write(ctx, func(tx store.Querier) error { return ledger.Add(ctx, tx, b.records...) })
		r.failing.Store(b.err != nil)
	}
	return b.err
}
