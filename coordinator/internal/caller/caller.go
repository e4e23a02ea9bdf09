// Package caller describes who a verb acts for. Use cases read a Caller and never their own process, so one process
// can act for someone else.
package caller

import (
	"os"
	"slices"
	"strings"
	"sync"

	"agents/internal/config"
	"agents/internal/proc"
	"agents/sessions"
	"agents/sessions/engines"
	"agents/threads"
)

// Caller is who a verb acts for.
type Caller struct {
	// Env goes to the workers, tests and runner that the caller authorises.
	Env []string
	// Dir is the caller's working directory. It is empty if that is gone.
	Dir string
	// Socket is the tmux server that the caller's new sessions go on.
	Socket string
	// EarlyPanes is set by a caller that is about to look at the threads.
	EarlyPanes *sessions.EarlyPanes
	// InsideAgent is set if a coding agent runs the call.
	InsideAgent bool
	// Worker is set for a caller inside a thread.
	Worker *threads.Worker
	// Role names a caller that is part of this program, such as the runner, in receipts.
	Role string

	// Identity tells this caller from other leads and people. It is a function because most verbs never need it.
	Identity func() Identity
	// DescendsFrom reports whether the caller runs under a process.
	DescendsFrom func(proc.ID) bool
}

// FromProcess describes whoever started this process.
func FromProcess(home config.Home) *Caller {
	dir, _ := os.Getwd() // the verbs that need it say that the caller is in no repository
	c := &Caller{
		Env:          os.Environ(),
		Dir:          dir,
		Socket:       sessions.DefaultSocket(),
		InsideAgent:  engines.InsideAgent(),
		Identity:     sync.OnceValue(identifyProcess),
		DescendsFrom: processDescendsFrom,
	}
	if worker, isWorker := threads.CurrentWorker(home); isWorker {
		c.Worker = &worker
	}
	return c
}

func processDescendsFrom(id proc.ID) bool {
	for ancestor := range proc.Ancestors() {
		if ancestor.ID == id {
			return true
		}
	}
	return false
}

// Name is the caller's name in a receipt that belongs to no project, and so has no lead.
func (c *Caller) Name() string { return "user (" + c.Identity().String() + ")" }

// Getenv returns a variable of the caller's environment.
func (c *Caller) Getenv(name string) string { return Getenv(c.Env, name) }

// Getenv returns a variable of an environment. As for a started program, the last entry counts.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}
