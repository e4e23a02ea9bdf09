package coordinator

import (
	"context"
	"slices"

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
	measured, err := c.local.Resources(ctx, opened)
	if err != nil {
		return r, err
	}
	machine := MachineRoom{Name: "local", Room: measured.Room}
	for i, t := range opened {
		r.Threads = append(r.Threads, ThreadUsage{
			ID: t.ID, Project: t.Project, Status: t.Status, Engine: t.Plan.Engine.Name, Machine: t.Machine, Usage: measured.Threads[i],
		})
		if t.Status == threads.Running {
			machine.Running++
		}
	}
	r.Machines = append(r.Machines, machine)
	return r, nil
}
