package hosts

import (
	"slices"

	"agents/internal/shellwords"
	"agents/sessions"
	"agents/sessions/remote"
	"agents/threads"
)

// Here is the name of this machine among the others.
const Here = ""

// Set is this machine and those of config.toml.
type Set struct {
	// Local is for what runs on this machine alone, such as a lead that agents opened.
	Local sessions.Host

	here  Host
	fleet *remote.Fleet
}

// NewSet reaches no machine yet. New sessions on this machine go on the tmux server at socket.
func NewSet(host sessions.Host, socket string) *Set {
	return &Set{Local: host, here: local{Host: host, socket: socket}, fleet: remote.NewFleet(host.Home)}
}

// ShareOutlines has each look at another machine bring its workers their project's outline.
func (s *Set) ShareOutlines(outline remote.Outliner) { s.fleet.Outline = outline }

// Close ends the attempts to reach machines that were lost.
func (s *Set) Close() { s.fleet.Close() }

// Of is the machine that has a thread's worktree and session.
func (s *Set) Of(t *threads.Thread) Host {
	if !t.Started() {
		return s.here
	}
	return s.For(t)
}

// For is the machine that a thread opens on. In a cluster that is its pod, while it has one.
func (s *Set) For(t *threads.Thread) Host {
	switch {
	case !t.InCluster():
		return s.Named(t.Machine)
	case t.Pod.Usable():
		return s.pod(t)
	}
	return cluster{remote: s.Remote(t.Machine), set: s, order: t.Plan.Cluster}
}

// PlaceOf is the same for two threads if and only if For gives them one machine.
func PlaceOf(t *threads.Thread) string {
	if t.InCluster() {
		return t.Machine + "\n" + t.Pod.Name
	}
	return t.Machine
}

// OnePerPlace returns the first of the threads on each machine, and in each pod.
func OnePerPlace(ts []*threads.Thread) (firsts []*threads.Thread) {
	seen := map[string]bool{}
	for _, t := range ts {
		if !seen[PlaceOf(t)] {
			seen[PlaceOf(t)] = true
			firsts = append(firsts, t)
		}
	}
	return firsts
}

// Named returns a machine by its name. If config.toml has no such machine, every call to it says so.
func (s *Set) Named(name string) Host {
	if name == Here {
		return s.here
	}

	machine := s.Remote(name)
	if machine.Kubernetes != nil {
		return cluster{remote: machine, set: s}
	}
	return machine
}

// Remote is Named for a name that is not Here.
func (s *Set) Remote(name string) Remote {
	return Remote{Machine: s.fleet.Machine(name), home: s.Local.Home}
}

// machineOf is Here for a thread that has not started, since only its mailbox exists.
func machineOf(t *threads.Thread) string {
	if !t.Started() {
		return Here
	}
	return t.Machine
}

// NeedsPolling reports whether a thread is at work where this process cannot watch its mailbox.
func NeedsPolling(t *threads.Thread) bool { return t.Machine != Here && t.Live() }

// AttachLine is the command that a person types to see a thread's pane, which is in the session of that name.
func AttachLine(t *threads.Thread, session string) string {
	if t.Machine == Here {
		return sessions.AttachLine(t.Run.Socket, session, t.Run.Pane)
	}
	return shellwords.Join("agents", "attach", string(t.Project), string(t.ID))
}

// MachineThreads is the threads of one machine.
type MachineThreads struct {
	Machine string
	Threads []*threads.Thread
	// InCluster is set where each of them has a pod, or has had one.
	InCluster bool
	// Indexes are their places in the list that was grouped.
	Indexes []int
}

// GroupByMachine returns a group for each machine named, and then for any other that a thread is on.
func GroupByMachine(ts []*threads.Thread, machines ...string) []MachineThreads {
	groups := make([]MachineThreads, len(machines))
	for i, name := range machines {
		groups[i].Machine = name
	}

	for index, t := range ts {
		machine := machineOf(t)
		i := slices.IndexFunc(groups, func(g MachineThreads) bool { return g.Machine == machine })
		if i < 0 {
			i = len(groups)
			groups = append(groups, MachineThreads{Machine: machine})
		}
		groups[i].InCluster = machine != Here && t.InCluster()
		groups[i].Threads = append(groups[i].Threads, t)
		groups[i].Indexes = append(groups[i].Indexes, index)
	}
	return groups
}

// RemoteGroups is GroupByMachine less the group of this machine, and less the threads in clusters.
func RemoteGroups(ts []*threads.Thread) []MachineThreads {
	return GroupByMachine(slices.DeleteFunc(slices.Clone(ts), (*threads.Thread).InCluster), Here)[1:]
}
