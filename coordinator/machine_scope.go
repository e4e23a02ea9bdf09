package coordinator

import (
	"cmp"
	"context"
	"slices"

	"agents/coordinator/internal/records"
	"agents/threads"
)

// scope narrows a reconcile, and travels in its context.
type scope struct {
	machines []string
	// threads are those that the verb is about to act on.
	threads []threads.ID
}

type scopeKey struct{}

func scopeOf(ctx context.Context) (only scope, narrowed bool) {
	only, narrowed = ctx.Value(scopeKey{}).(scope)
	return only, narrowed
}

func leftOut(ctx context.Context, machine string) bool {
	only, narrowed := scopeOf(ctx)
	return narrowed && machine != "" && !slices.Contains(only.machines, machine)
}

// asking makes a reconcile leave out every other machine than these and this one.
func asking(ctx context.Context, machines ...string) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope{machines: machines})
}

// reconcileFor is reconcile for a verb that acts on these threads alone, which no other machine should delay.
func (p *Project) reconcileFor(ctx context.Context, ids []threads.ID) ([]sighted, error) {
	var machines []string
	for _, t := range p.named(ctx, ids) {
		machines = append(machines, t.Machine)
	}
	return p.reconcile(context.WithValue(ctx, scopeKey{}, scope{machines: machines, threads: ids}))
}

// reconcileHere is reconcileFor with the threads of other machines as they were last seen.
func (p *Project) reconcileHere(ctx context.Context, ids []threads.ID) ([]sighted, error) {
	return p.reconcile(context.WithValue(ctx, scopeKey{}, scope{threads: ids}))
}

// besidesNamed leaves out the threads that this very verb is about to act on, which wait for no runner.
func besidesNamed(ctx context.Context, board []sighted) []sighted {
	only, _ := scopeOf(ctx)
	named, _ := ctx.Value(namedKey{}).([]threads.ID)
	return slices.DeleteFunc(slices.Clone(board), func(s sighted) bool { return slices.Contains(only.threads, s.ID) || slices.Contains(named, s.ID) })
}

// namedKey is for all the threads of a verb, in the context of its work on one machine's.
type namedKey struct{}

// named leaves out an id that cannot be read: the verb refuses that one in its own turn.
func (p *Project) named(ctx context.Context, ids []threads.ID) (ts []*threads.Thread) {
	for _, id := range ids {
		if t, err := records.LoadThread(ctx, p.db, p.Slug, id); err == nil {
			ts = append(ts, t)
		}
	}
	return ts
}

// part is a verb's work on the threads that it names on one machine.
type part struct {
	*Project // its own, since a refresh changes it
	machine  string
	ids      []threads.ID
}

// byMachine does each machine's part of a verb side by side, so that a silent machine holds up no other.
func (p *Project) byMachine(ctx context.Context, ids []threads.ID, do func(context.Context, part) error) error {
	machines := map[threads.ID]string{}
	for _, t := range p.named(ctx, ids) {
		machines[t.ID] = t.Machine
	}
	var parts []part
	for _, id := range ids {
		i := slices.IndexFunc(parts, func(one part) bool { return one.machine == machines[id] })
		if i < 0 {
			i, parts = len(parts), append(parts, part{Project: p.project(p.record), machine: machines[id]})
		}
		parts[i].ids = append(parts[i].ids, id)
	}
	errs := make([]error, len(parts))
	sideBySide(parts, func(i int, one part) { errs[i] = do(context.WithValue(ctx, namedKey{}, ids), one) })
	return cmp.Or(errs...)
}

// catchUp adds to a reconcileHere what the part's machine has to say.
func (one part) catchUp(ctx context.Context) (err error) {
	if one.machine != "" {
		_, err = one.reconcileFor(ctx, one.ids)
	}
	return err
}
