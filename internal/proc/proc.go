// Package proc tells processes apart by more than their id, which the system uses again.
package proc

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// ID names one process for good.
type ID struct {
	PID   int    `json:"pid"`
	Start string `json:"start"` // when it started, in a form that only needs to be compared
}

// Process is a row of the process table.
type Process struct {
	ID
	Parent int
	// OnTerminal is cleared when its terminal is closed, as a pane's is when it is killed.
	OnTerminal bool
}

// Alive reports whether that very process still runs.
func (id ID) Alive() bool {
	p, ok := Find(id.PID)
	return ok && p.ID == id
}

// Self is this process.
func Self() ID {
	p, _ := Find(os.Getpid())
	return p.ID
}

// Ancestors yields this process's parent, then that one's, as far as they can be seen.
func Ancestors() iter.Seq[Process] {
	return func(yield func(Process) bool) {
		p, ok := Find(os.Getppid())
		for ok && yield(p) {
			p, ok = Find(p.Parent)
		}
	}
}

// Program is the name that a command line starts with, or "" for an empty one.
func Program(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return strings.TrimPrefix(filepath.Base(args[0]), "-") // a login shell starts with a dash
}

// IsShell reports whether a program is one.
func IsShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "dash", "ash", "ksh", "fish", "csh", "tcsh", "nu", "pwsh"}, program)
}

// Family is what a root process started: its descendants, and whatever got away from it but still has its
// marker, a NAME=value entry in the environment.
type Family struct {
	Root   ID
	Marker string
}

// Members returns the family's running processes, the root among them.
func (f Family) Members() []ID {
	children := map[int][]ID{}
	var members []ID
	for _, p := range all() {
		if p.ID == f.Root || f.Marker != "" && slices.Contains(environ(p.PID), f.Marker) {
			members = append(members, p.ID)
		} else {
			children[p.Parent] = append(children[p.Parent], p.ID)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].PID]...)
	}
	return members
}

// End asks the family to go, and kills what is left after grace. It spares the calling process,
// and returns those that could not be ended.
func (f Family) End(grace time.Duration) []ID {
	// A process stays known once seen: it may lose its parent before it goes.
	known := map[ID]bool{}
	self, start := os.Getpid(), time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		for _, id := range f.Members() {
			if !known[id] && id.PID != self {
				known[id] = true
				for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGCONT} {
					_ = syscall.Kill(id.PID, signal) // an interactive shell heeds only the hangup
				}
			}
		}
		var left []ID
		for id := range known {
			if id.Alive() {
				left = append(left, id)
			}
		}
		if len(left) == 0 || time.Since(start) > grace+5*time.Second {
			return left
		}
		if time.Since(start) > grace {
			for _, id := range left {
				_ = syscall.Kill(id.PID, syscall.SIGKILL)
			}
		}
		time.Sleep(pause)
	}
}
