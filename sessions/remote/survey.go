package remote

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agents/inbox"
	"agents/internal/atomicfile"
	"agents/internal/fault"
	"agents/sessions"
	"agents/threads"
	"agents/threads/worktree"
)

// Survey looks at all the threads in one call, whose reply also brings their new commits.
// A machine that does not answer is no error: its threads are unknown.
func (m *Machine) Survey(ctx context.Context, ts []*threads.Thread) ([]sessions.Observation, error) {
	look := call{method: "survey", threads: ts, fetch: fetchBranch, outlines: true}
	seen, err := ask[[]sessions.Observation](ctx, m, look)
	err = unlessUnfetched(err)
	if err == nil && len(seen) != len(ts) {
		err = m.garbled("it looked at other threads")
	}
	if err != nil {
		seen = make([]sessions.Observation, len(ts))
		for i := range seen {
			seen[i] = sessions.Observation{Pane: sessions.PaneUnknown, Why: fault.From(err)}
		}
	}

	for i := range seen {
		s := &seen[i]
		if s.Pane == sessions.PaneUnknown && s.Why == nil {
			s.Why = fault.From(m.garbled("it gave no reason"))
		}
		for j := range s.Letters { // a name becomes a path here
			s.Letters[j].Name = filepath.Base(s.Letters[j].Name)
		}
	}

	mirror(ctx, ts)
	// From the lead's clone, where the base is the true one.
	moved, _ := worktree.Positions(ctx, ts, tracking) // the next look tries again
	for i, now := range moved {
		seen[i].Position = now
	}
	return seen, ctx.Err()
}

// Discard makes no call. It notes the letters here, and whichever call comes next tells the machine.
// If that note is lost they are fetched again, and known for old by their names.
func (m *Machine) Discard(t *threads.Thread, letters []sessions.Letter) {
	var names []string
	for _, letter := range letters {
		names = append(names, letter.Name)
	}
	if len(names) > 0 {
		_ = atomicfile.WriteUnsynced(m.takenFile(t), []byte(strings.Join(names, "/")), 0o600)
	}
}

func (m *Machine) takenFile(t *threads.Thread) string { return m.local(t).File("letters-taken") }

func (m *Machine) taken(t *threads.Thread) []string {
	raw, _ := os.ReadFile(m.takenFile(t))
	return strings.FieldsFunc(string(raw), func(c rune) bool { return c == '/' })
}

func (m *Machine) forgetTaken(told []subject) {
	for _, s := range told {
		if len(s.Taken) > 0 && strings.Join(m.taken(s.Thread), "/") == strings.Join(s.Taken, "/") {
			_ = atomicfile.Remove(m.takenFile(s.Thread))
		}
	}
}

// AwaitLetter returns when one of the threads has a letter that has not been taken in, or after limit.
func (m *Machine) AwaitLetter(ctx context.Context, ts []*threads.Thread, limit time.Duration) error {
	_, err := ask[none](ctx, m, call{method: "await-letter", threads: ts, args: limit})
	return err
}

func (s *server) survey(ctx context.Context, _ none) ([]sessions.Observation, error) {
	seen, err := s.host.Survey(ctx, s.threads())
	for i := range seen {
		if err := s.checkOurs(s.Subjects[i].Thread); err != nil {
			seen[i] = sessions.Observation{Pane: sessions.PaneUnknown, Why: fault.From(err)}
		}
	}
	return seen, err
}

func (s *server) awaitLetter(_ context.Context, limit time.Duration) (none, error) {
	deadline := time.Now().Add(limit)
	for time.Now().Before(deadline) && s.connected.Err() == nil && !s.hasLetter() {
		time.Sleep(50 * time.Millisecond)
	}
	return none{}, nil
}

// hasLetter takes a mailbox that cannot be read for an empty one. A survey tells of that.
func (s *server) hasLetter() bool {
	for _, t := range s.threads() {
		if letters, _ := inbox.Collect[none](s.folder(t).Mailbox()); len(letters) > 0 {
			return true
		}
	}
	return false
}
