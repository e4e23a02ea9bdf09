package wake

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"agents/coordinator/internal/caller"
	"agents/coordinator/internal/records"
	"agents/coordinator/internal/state"
	"agents/internal/atomicfile"
	"agents/internal/config"
	"agents/internal/lock"
	"agents/internal/proc"
)

// hookedSession is a Claude Code session whose wake hook has run. It has a file for as long as it lives, so that
// a verb in its very first turn knows that it will be woken.
type hookedSession struct {
	caller.Identity
	// Waiter is the one run of the hook that waits for it.
	Waiter proc.ID `json:"waiter,omitzero"`
}

func hookedDir(home config.Home) string { return filepath.Join(home.State, "hooked") }

func (s hookedSession) file(home config.Home) string {
	return filepath.Join(hookedDir(home), strconv.Itoa(s.Process.PID))
}

func readHooked(path string) (s hookedSession) {
	raw, _ := os.ReadFile(path)
	_ = json.Unmarshal(raw, &s)
	return s
}

// hookedSessions returns those that live, and forgets the rest if tidy is set.
func hookedSessions(home config.Home, tidy bool) (live []hookedSession) {
	entries, _ := os.ReadDir(hookedDir(home))
	for _, entry := range entries {
		path := filepath.Join(hookedDir(home), entry.Name())
		if s := readHooked(path); s.Process.Alive() {
			live = append(live, s)
		} else if tidy {
			_ = atomicfile.Remove(path)
		}
	}
	return live
}

// enrol records the session, and ends its last waiter, which may not know of a project made since.
func (s hookedSession) enrol(ctx context.Context, home config.Home) error {
	if err := os.MkdirAll(hookedDir(home), 0o700); err != nil {
		return err
	}
	release, err := lock.TakeFolder(ctx, hookedDir(home))
	if err != nil {
		return err
	}
	defer release()
	switch old := readHooked(s.file(home)); {
	case old == s:
		return nil
	case old.Process != s.Process:
		hookedSessions(home, true)
	case old.Waiter.Alive():
		_ = syscall.Kill(old.Waiter.PID, syscall.SIGTERM)
	}
	raw, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return atomicfile.WriteUnsynced(s.file(home), raw, 0o600)
}

// leads reports whether the session is the project's lead. A pane alone shows that only once a wake is armed:
// a person may well run `agents` in a pane, and later start an agent there for something else.
func (s hookedSession) leads(r *records.Project) bool {
	lead := r.Lead
	if lead.Process == s.Process || lead.Session != "" && lead.Session == s.Session {
		return true
	}
	return lead.Is(s.Identity) && (r.Wake.Mode != records.Unarmed || detachedLeadLives(r))
}

// mayLead reports whether it leads the project, or would once a wake was armed.
func (s hookedSession) mayLead(r *records.Project) bool { return s.leads(r) || r.Lead.Is(s.Identity) }

func hooked(p *state.Project) bool {
	return slices.ContainsFunc(hookedSessions(p.Home, false), func(s hookedSession) bool { return s.leads(p.Record) })
}
