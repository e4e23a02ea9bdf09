package coordinator

import (
	"cmp"
	"context"
	"slices"

	"agents/internal/config"
	"agents/sessions"
	"agents/threads"
)

// ThreadUsage is one thread's line of `resources`.
type ThreadUsage struct {
	ID      threads.ID     `json:"id"`
	Project threads.Slug   `json:"project"`
	Status  threads.Status `json:"status"`
	Engine  string         `json:"engine"`
	Machine string         `json:"machine,omitempty"`
	sessions.Usage
}

// MachineRoom is one machine's.
type MachineRoom struct {
	Name    string `json:"name"`
	Running int    `json:"running"` // among the threads that were asked about
	// Cause says why it could not be measured.
	Cause string `json:"cause,omitempty"`
	sessions.Room
}

// Resources is what threads use, and what their machines have left.
type Resources struct {
	Threads  []ThreadUsage `json:"threads"`
	Machines []MachineRoom `json:"machines"`
}

// Resources measures the threads that have been opened: one project's, or with an empty slug those of all.
func (c *Coordinator) Resources(ctx context.Context, slug threads.Slug) (Resources, error) {
	r := Resources{Threads: []ThreadUsage{}}
	board, err := c.reconcileAll(ctx, slug)
	if err != nil {
		return r, err
	}
	var opened []*threads.Thread
	for _, s := range slices.DeleteFunc(board, func(s sighted) bool { return s.Run == nil }) {
		opened = append(opened, s.Thread)
	}
	cfg, _ := c.home.Load() // the threads of a machine that it fails to name say so
	shares := shareOut(opened, append([]string{""}, cfg.MachineNames()...)...)
	r.Threads, r.Machines = make([]ThreadUsage, len(opened)), make([]MachineRoom, len(shares))
	sideBySide(shares, func(i int, s share) {
		measured, err := c.hostNamed(s.machine).Resources(ctx, s.threads)
		machine := MachineRoom{Name: cmp.Or(s.machine, config.LocalMachine), Room: measured.Room}
		if err != nil {
			machine.Cause, measured.Threads = err.Error(), make([]sessions.Usage, len(s.threads))
		}
		for j, t := range s.threads {
			r.Threads[s.places[j]] = ThreadUsage{
				ID: t.ID, Project: t.Project, Status: t.Status, Engine: t.Plan.Engine.Name, Machine: t.Machine, Usage: measured.Threads[j],
			}
			if t.Status == threads.Running {
				machine.Running++
			}
		}
		r.Machines[i] = machine
	})
	return r, ctx.Err()
}
