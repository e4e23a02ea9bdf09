package sessions

import (
	"context"
	"fmt"
	"sync"

	"agents/inbox"
	"agents/internal/fault"
	"agents/internal/filetree"
	"agents/internal/git"
	"agents/internal/handoff"
	"agents/sessions/internal/tmux"
	"agents/threads"
	"agents/threads/worktree"
)

// Letter is what a thread's mailbox holds.
type Letter = inbox.Letter[threads.News]

// PaneState is what was found of a run's pane.
type PaneState string

// The states. A thread with no run that could still have a pane is not looked for.
const (
	PaneUnasked PaneState = ""
	PaneAlive   PaneState = "alive"
	PaneDead    PaneState = "dead" // its launcher has ended, and its last screen shows
	PaneGone    PaneState = "gone"
	PaneUnknown PaneState = "unknown"
)

// Observation is what a machine knows of one thread.
type Observation struct {
	Pane PaneState `json:"pane,omitempty"`
	// Why says what kept the pane from being found or ruled out, or the mailbox from being read.
	Why *fault.Error `json:"why,omitempty"`
	// Run is the run that was looked for, with what its pane tells.
	Run      threads.Run `json:"run,omitzero"`
	ExitCode int         `json:"exit_code,omitempty"` // of a dead pane
	// Launched is set, for a thread that is being opened, once its launcher has its request.
	Launched bool `json:"launched,omitempty"`
	// WorktreeGone is set for a running thread whose folder is no longer there.
	WorktreeGone bool              `json:"worktree_gone,omitempty"`
	Letters      []Letter          `json:"letters,omitempty"`
	Position     *threads.Position `json:"standing,omitempty"`
	// GitFailed is set where git failed for any thread of the survey, so that a branch may have moved unseen.
	GitFailed bool `json:"-"`
	// LostPod is set by the lead's side alone.
	LostPod *LostPod `json:"-"`
	// Usage is all that it has used, unless its record is known to have that.
	Usage *threads.Usage `json:"usage,omitempty"`
}

// Of reports whether this says anything of a run's pane. One taken before the pane was opened does not.
func (s Observation) Of(run *threads.Run) bool { return s.Run.Token == run.Token && s.Run.Pane != "" }

// Survey looks at all the threads with one call to each tmux server, and returns what it found of each.
func (h Host) Survey(ctx context.Context, ts []*threads.Thread) ([]Observation, error) {
	seen := make([]Observation, len(ts))
	unread := make([]error, len(ts))
	collect := func(i int, pane PaneState) {
		seen[i].Letters, unread[i] = inbox.Collect[threads.News](h.folder(ts[i]).Mailbox())
		seen[i].Usage = h.usage(ts[i], pane)
	}

	var reading sync.WaitGroup
	reading.Go(func() {
		branch := func(t *threads.Thread) string { return git.BranchRef(t.Checkout.Branch) }
		positions, err := worktree.Positions(ctx, ts, branch) // a verb that acts on a branch tells of a failure
		for i, position := range positions {
			seen[i].Position = position
			seen[i].GitFailed = err != nil
		}
	})
	reading.Go(func() {
		for i, t := range ts {
			collect(i, PaneUnasked)
			seen[i].WorktreeGone = t.Status == threads.Running && t.Started() && worktree.Of(t).Gone()
		}
	})
	h.surveyPanes(ctx, ts, seen)
	reading.Wait()

	for i, t := range ts {
		if seen[i].Pane == PaneDead || seen[i].Pane == PaneGone {
			collect(i, seen[i].Pane) // again, since a launcher posts its exit just before its pane dies
		}
		if unread[i] != nil { // without its letters, the pane alone would mislead
			seen[i].setUnknown(fmt.Errorf("the mailbox of %s cannot be read: %w", t.ID, unread[i]))
		}
	}
	return seen, nil
}

// Sources names the files that Survey reads for threads whose runs are closed. It reports false where files alone
// would not tell of every change.
func (h Host) Sources(ts []*threads.Thread) (sources filetree.Sources, known bool) {
	sources, known = worktree.PositionSources(ts)
	for _, t := range ts {
		sources.AddWithin(inbox.SharedFolder(h.folder(t).Mailbox()))
		known = known && !t.HasOpenRun()
	}
	return sources, known
}

func (s *Observation) setUnknown(why error) {
	s.Pane = PaneUnknown
	s.Why = fault.From(why)
}

func (h Host) surveyPanes(ctx context.Context, ts []*threads.Thread, seen []Observation) {
	type listing struct {
		panes []tmux.Pane
		err   error
	}
	servers := map[string]listing{}

	for i, t := range ts {
		if !t.HasOpenRun() {
			continue
		}
		server, asked := servers[t.Run.Socket]
		if !asked {
			server.panes, server.err = h.Early.list(ctx, t.Run.Socket, ts)
			servers[t.Run.Socket] = server
		}

		seen[i].Run = *t.Run
		if server.err != nil {
			seen[i].setUnknown(server.err)
		} else {
			h.observePane(&seen[i], t, server.panes)
		}
	}
}

// observePane fills in what a server's panes tell of a thread.
func (h Host) observePane(s *Observation, t *threads.Thread, panes []tmux.Pane) {
	pane, err := paneOf(*t.Run, panes)
	if err != nil {
		s.setUnknown(err)
		return
	}
	if pane == nil {
		s.Pane = PaneGone
		return
	}

	s.Pane = PaneAlive
	s.Run = seenIn(*t.Run, *pane)
	if pane.Dead {
		s.Pane = PaneDead
		s.ExitCode = pane.ExitCode
	}
	s.Launched = t.Opening() && !handoff.Waiting(pipe(h.folder(t), *t.Run))
}

// Discard removes letters that the lead's side has taken in.
func (h Host) Discard(t *threads.Thread, letters []Letter) {
	for _, letter := range letters {
		inbox.Discard(h.folder(t).Mailbox(), letter.Name)
	}
}
