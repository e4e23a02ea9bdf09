package coordinator

import (
	"context"
	"slices"
	"sync"
	"time"

	"agents/coordinator/internal/records"
	"agents/internal/lock"
	"agents/threads"
)

const (
	// farPoll bounds how late a watch notices, on another machine, what leaves no letter.
	farPoll = 5 * time.Second
	// farPause is the least time between two looks at one machine.
	farPause = 100 * time.Millisecond
	farRetry = 500 * time.Millisecond
)

// listeners take in the letters of other machines as they are posted, each machine at its own pace.
// What they record ends a Watch's Next like any other write.
type listeners struct {
	running  sync.WaitGroup
	machines map[string]listener
}

type listener struct {
	ids  []threads.ID
	stop func()
}

// follow keeps one listener for each machine that has threads of the project.
func (l *listeners) follow(ctx context.Context, p *Project) {
	if cfg, err := p.home.Load(); err != nil || len(cfg.Machines) == 0 || p.looksOnly {
		return
	}
	ts, err := records.Current(ctx, p.db, p.Slug)
	if err != nil {
		return
	}
	old := l.machines
	l.machines = map[string]listener{}
	for _, s := range shareOut(ts, "")[1:] {
		var ids []threads.ID
		for _, t := range s.threads {
			ids = append(ids, t.ID)
		}
		if same := old[s.machine]; slices.Equal(same.ids, ids) {
			l.machines[s.machine] = same
			delete(old, s.machine)
			continue
		}
		listening, stop := context.WithCancel(context.WithoutCancel(ctx))
		l.machines[s.machine] = listener{ids: ids, stop: stop}
		l.running.Go(func() { p.listen(listening, s) })
	}
	for _, gone := range old {
		gone.stop()
	}
}

func (l *listeners) close() {
	for _, each := range l.machines {
		each.stop()
	}
	l.running.Wait()
}

// listen takes turns with the listeners of other watches, in any process: one to a machine serves them all.
func (p *Project) listen(ctx context.Context, s share) {
	turn := p.file("listener-" + digest([]byte(s.machine)) + ".lock")
	release := lock.Try(turn)
	for ; release == nil; release = lock.Try(turn) {
		if !sleep(ctx, farRetry) {
			return
		}
	}
	defer release()
	for pause := time.Duration(0); sleep(ctx, pause); {
		pause = farPause
		if _, err := p.reconcile(asking(ctx, s.machine)); err != nil {
			pause = farPoll // the letters stay, and would wake us at once
		} else if p.fleet.Machine(s.machine).AwaitLetter(ctx, s.threads, farPoll) != nil {
			pause = farRetry
		}
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err() == nil
}

// listening is the context for the reconciles of a caller that will watch for this long. Given time,
// it leaves other machines to the listeners, so that a silent one delays no news of the rest.
func (p *Project) listening(ctx context.Context, timeout time.Duration) context.Context {
	if timeout >= 0 && timeout < farPoll || p.looksOnly {
		return ctx
	}
	return asking(ctx)
}

// TakeIn is the project's, less the other machines, which the watch itself listens to.
func (w *Watch) TakeIn(ctx context.Context) error {
	return w.project.TakeIn(w.project.listening(ctx, -1))
}
