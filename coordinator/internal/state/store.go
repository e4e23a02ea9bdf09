// Package state keeps the record of projects and threads true. It brings the record up to date with mailboxes, tmux
// and git, writes it in transactions that carry their receipts, and sees that what a verb began is finished: by the
// runner that it hands over to or, after a kill, by the next caller.
//
// A Store is the whole record as one caller has it. A Handle gathers the parts that work on one project.
package state

import (
	"context"

	"agents/coordinator/internal/caller"
	"agents/coordinator/internal/hosts"
	"agents/coordinator/internal/records"
	"agents/internal/config"
	"agents/internal/fault"
	"agents/internal/store"
	"agents/sessions"
	"agents/threads"
)

// Store is the record and the machines, as one caller has them.
type Store struct {
	Home   config.Home
	DB     *store.DB
	Hosts  *hosts.Set
	Caller *caller.Caller
	// LooksOnly is set for a caller that sees the true state but may not record it.
	LooksOnly bool
}

// Open opens the store for a caller.
func Open(ctx context.Context, home config.Home, who *caller.Caller) (*Store, error) {
	if err := threads.CheckOutsideSandbox(); err != nil {
		return nil, err
	}

	open := store.Open
	if who.Worker != nil {
		open = store.OpenAsGuest
	}
	db, err := open(ctx, home.Database(), records.Migrations())
	if err != nil {
		return nil, err
	}

	s := &Store{
		Home:      home,
		DB:        db,
		Hosts:     hosts.NewSet(sessions.Host{Home: home, Early: who.EarlyPanes}, who.Socket),
		Caller:    who,
		LooksOnly: db.ReadOnly || who.Worker != nil,
	}
	s.Hosts.ShareOutlines((&outliner{store: s}).recent)
	return s, nil
}

// Close closes the store and the ways to other machines.
func (s *Store) Close() error {
	s.Hosts.Close()
	return s.DB.Close()
}

// CheckWritable refuses where a sandbox leaves the store read-only.
func (s *Store) CheckWritable() error {
	if !s.DB.ReadOnly {
		return nil
	}
	return fault.New(fault.SandboxBlocked, "%s may be read but not written", s.Home.Database()).
		WithFix("a worker needs no more; for a lead, let its sandbox write %s", s.Home.State)
}

// Project finds a project, archived or not.
func (s *Store) Project(ctx context.Context, slug threads.Slug) (*Handle, error) {
	record, err := records.LoadProject(ctx, s.DB, slug)
	if err != nil {
		return nil, err
	}
	return s.NewHandle(record), nil
}

// Projects returns the projects that are not archived.
func (s *Store) Projects(ctx context.Context) ([]*Handle, error) {
	all, err := records.Projects(ctx, s.DB)
	if err != nil {
		return nil, err
	}

	var open []*Handle
	for _, record := range all {
		if !record.Archived {
			open = append(open, s.NewHandle(record))
		}
	}
	return open, nil
}
