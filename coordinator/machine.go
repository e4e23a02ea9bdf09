package coordinator

import (
	"context"
	"errors"
	"slices"
	"sync"

	"agents/guard"
	"agents/internal/fault"
	"agents/sessions"
	"agents/sessions/remote"
	"agents/threads"
)

// host is the machine that a thread runs on.
func (c *Coordinator) host(t *threads.Thread) host { return c.hostNamed(machineOf(t)) }

func (c *Coordinator) hostNamed(name string) host {
	if name == "" {
		return c.local
	}
	return c.fleet.Machine(name)
}

// machineOf names the other machine that has something of a thread, or returns "".
func machineOf(t *threads.Thread) string {
	if t.Checkout == nil || t.Checkout.Start == "" {
		return ""
	}
	return t.Machine
}

// sideBySide runs do for all the items at once, so that a slow machine holds up no other.
func sideBySide[T any](items []T, do func(int, T)) {
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { do(i, item) })
	}
	running.Wait()
}

// share is the threads of one machine, and their places in the list that they came from.
type share struct {
	machine string
	threads []*threads.Thread
	places  []int
}

// shareOut has a share for each machine named, and then for any other that a thread is on.
func shareOut(ts []*threads.Thread, machines ...string) []share {
	shares := make([]share, len(machines))
	for i, name := range machines {
		shares[i].machine = name
	}
	for place, t := range ts {
		i := slices.IndexFunc(shares, func(s share) bool { return s.machine == machineOf(t) })
		if i < 0 {
			i, shares = len(shares), append(shares, share{machine: machineOf(t)})
		}
		shares[i].threads, shares[i].places = append(shares[i].threads, t), append(shares[i].places, place)
	}
	return shares
}

// survey asks each machine once.
func (c *Coordinator) survey(ctx context.Context, ts []*threads.Thread) ([]sighted, error) {
	board, shares := make([]sighted, len(ts)), shareOut(ts)
	errs := make([]error, len(shares))
	sideBySide(shares, func(i int, s share) {
		var seen []sessions.Sighting
		if leftOut(ctx, s.machine) {
			unasked := sessions.Sighting{Pane: sessions.PaneUnknown, Why: fault.New(fault.HostUnreachable, "machine %s was not asked", s.machine)}
			seen = slices.Repeat([]sessions.Sighting{unasked}, len(s.threads))
		} else {
			seen, errs[i] = c.hostNamed(s.machine).Survey(ctx, s.threads)
		}
		for j := range seen {
			board[s.places[j]] = sighted{Thread: s.threads[j], seen: seen[j]}
		}
	})
	return board, errors.Join(errs...)
}

// envFor adds to the caller's environment what a worker on another machine cannot find there: the guard's stage.
func envFor(ctx context.Context, t *threads.Thread, env []string) []string {
	if t.Machine == "" {
		return env
	}
	return slices.Concat(env, guard.At(ctx, t.Checkout.Clone).StageEnv())
}

// checkReachable refuses to begin ending a run on a machine that is known to be down, since the intent would
// outlast the refusal.
func (c *Coordinator) checkReachable(t *threads.Thread) error {
	if m, far := c.host(t).(*remote.Machine); far && t.Run != nil && !t.Run.Closed {
		return m.Down()
	}
	return nil
}

// knownLost reports, with no delay, whether a thread's machine has failed to answer and is not back.
func (c *Coordinator) knownLost(t *threads.Thread) bool {
	return t.Machine != "" && remote.Lost(c.fleet.Machine(t.Machine).Down())
}

// justTried reports, with no delay, whether we know how a thread's machine stands. If not, it finds out and pokes.
func (p *Project) justTried(t *threads.Thread) bool {
	return t.Machine == "" || p.fleet.Machine(t.Machine).JustTried(p.poke)
}

// awaitOpening lets a machine finish what a verb that was cut off had asked of it.
func (c *Coordinator) awaitOpening(ctx context.Context, t *threads.Thread) error {
	if m, far := c.host(t).(*remote.Machine); far {
		return m.AwaitOpening(ctx, t)
	}
	return nil
}
