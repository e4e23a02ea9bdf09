package state

import (
	"cmp"
	"context"
	"slices"

	"agents/coordinator/internal/caller"
	"agents/coordinator/internal/hosts"
	"agents/coordinator/internal/records"
	"agents/internal/config"
	"agents/internal/par"
	"agents/threads"
)

// Handle gathers the parts that work on one project, for one caller. Records.Refresh changes it, so a goroutine that
// refreshes needs a Copy.
type Handle struct {
	Slug   threads.Slug
	Home   config.Home
	Caller *caller.Caller
	Hosts  *hosts.Set
	Store  *Store

	Files   Files
	Records *Records
	Access  Access
	Runner  RunnerControl
	Intents Intents

	observer observer
}

// NewHandle returns a handle on the project of a record.
func (s *Store) NewHandle(record *records.ProjectRecord) *Handle {
	files := Files{Home: s.Home, Slug: record.Slug}
	recs := &Records{DB: s.DB, files: files, caller: s.Caller}
	recs.project.Store(record)
	runner := RunnerControl{files: files, records: recs, caller: s.Caller}
	observer := observer{files: files, records: recs, hosts: s.Hosts, runner: runner, looksOnly: s.LooksOnly}

	return &Handle{
		Slug: record.Slug, Home: s.Home, Caller: s.Caller, Hosts: s.Hosts, Store: s,

		Files:    files,
		Records:  recs,
		Access:   Access{records: recs, caller: s.Caller},
		Runner:   runner,
		Intents:  Intents{files: files, records: recs, hosts: s.Hosts, observer: observer},
		observer: observer,
	}
}

// Record is the project's own record, as last read.
func (p *Handle) Record() *records.ProjectRecord { return p.Records.Project() }

// Copy returns another handle on the project.
func (p *Handle) Copy() *Handle { return p.Store.NewHandle(p.Record()) }

// Reconcile is Store.Reconcile within this project.
func (p *Handle) Reconcile(ctx context.Context, scope Scope) (Board, error) {
	scope.Project = p.Slug
	return p.Store.Reconcile(ctx, scope)
}

// Observe brings one thread's record up to date, even an archived thread's. It finishes no intent.
func (p *Handle) Observe(ctx context.Context, id threads.ID) (Observed, error) {
	return p.observer.observe(ctx, id)
}

// ScopeOf is the scope of a verb that acts on these threads, and that no machine but theirs should delay.
func (p *Handle) ScopeOf(ctx context.Context, ids []threads.ID) Scope {
	scope := LocalScope(ids...)
	for _, t := range p.Records.Named(ctx, ids) {
		scope.Machines = append(scope.Machines, t.Machine)
	}
	return scope
}

// Part is one machine's part of the threads that a verb names.
type Part struct {
	// Project is a handle for this part alone.
	Project *Handle
	IDs     []threads.ID
	// Scope reaches the part's machine, and counts the threads of the whole verb as being acted on.
	Scope Scope

	machine string
}

// ByMachine does each machine's part of a verb side by side, so that a silent machine holds up no other.
func (p *Handle) ByMachine(ctx context.Context, ids []threads.ID, do func(Part) error) error {
	machines := map[threads.ID]string{}
	for _, t := range p.Records.Named(ctx, ids) {
		machines[t.ID] = t.Machine
	}

	var parts []Part
	for _, id := range ids {
		machine := machines[id]
		i := slices.IndexFunc(parts, func(part Part) bool { return part.machine == machine })
		if i < 0 {
			i = len(parts)
			scope := Scope{Acting: ids, Machines: []string{hosts.Here, machine}}
			parts = append(parts, Part{Project: p.Copy(), Scope: scope, machine: machine})
		}
		parts[i].IDs = append(parts[i].IDs, id)
	}

	errs := make([]error, len(parts))
	par.All(parts, func(i int, part Part) { errs[i] = do(part) })
	return cmp.Or(errs...)
}

// CatchUp follows a reconcile in LocalScope, and adds what the part's machine has to say.
func (part Part) CatchUp(ctx context.Context) error {
	if part.machine == hosts.Here {
		return nil
	}
	_, err := part.Project.Reconcile(ctx, part.Scope)
	return err
}
