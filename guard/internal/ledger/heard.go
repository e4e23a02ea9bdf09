package ledger

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"agents/guard/internal/rules"
	"agents/internal/atomicfile"
)

// Heard is what this machine last heard from the team service about one project.
type Heard struct {
	Stage    rules.Stage `json:"stage"`
	Warnings []string    `json:"warnings,omitempty"`
	// Admin is the digest of the admin key that last worked there.
	Admin string `json:"admin_digest,omitempty"`
	// Failure is why the last call got no verdict. Slow is when one last kept the agent waiting for nothing.
	Failure string    `json:"failure,omitempty"`
	Slow    time.Time `json:"slow,omitzero"`
}

// Accepted notes that an admin key worked there.
func (h *Heard) Accepted(key string) { h.Admin = digest(key) }

// Accepts reports whether key is the admin key that last worked there.
func (h *Heard) Accepts(key string) bool { return h.Admin == digest(key) }

func (f Files) heardFiles(team string) (own, sandboxed string) {
	return f.dir("teams", digest(team)), filepath.Join(f.Mailbox, "guard-team-"+digest(team))
}

// Heard returns the note on a team's project; one that is missing or damaged says nothing.
func (f Files) Heard(team string) Heard {
	read := func(path string) (h Heard) {
		raw, _ := os.ReadFile(path)
		_ = json.Unmarshal(raw, &h)
		return h
	}
	own, sandboxed := f.heardFiles(team)
	h := read(own)
	if f.Mailbox != "" { // a worker may write there, so it has no say in the stage
		if worker := read(sandboxed); worker.Slow.After(h.Slow) {
			h.Failure, h.Slow = worker.Failure, worker.Slow
		}
	}
	return h
}

// Hear replaces the note, as far as it can: the next answer says the same again.
func (f Files) Hear(team string, h Heard) {
	raw, _ := json.Marshal(h) // plain values always encode
	own, sandboxed := f.heardFiles(team)
	if old, _ := os.ReadFile(own); string(old) != string(raw) && atomicfile.WriteUnsynced(own, raw, 0o600) != nil && f.Mailbox != "" {
		_ = atomicfile.WriteUnsynced(sandboxed, raw, 0o600)
	}
}
