package hosts

import (
	"context"
	"os"

	"agents/internal/atomicfile"
	"agents/internal/fault"
	"agents/internal/lock"
	"agents/internal/par"
	"agents/sessions"
	"agents/sessions/engines"
	"agents/sessions/remote"
	"agents/threads"
	"agents/threads/worktree"
)

// keptLines is how much of a pane outlasts its pod.
const keptLines = 2000

// pod is a machine like any other, for one thread, but that it may vanish.
type pod struct{ Remote }

func (s *Set) pod(t *threads.Thread) pod { return pod{s.Pod(t)} }

// Pod returns the pod that a thread has on record.
func (s *Set) Pod(t *threads.Thread) Remote {
	return Remote{Machine: s.fleet.Pod(t.Machine, t.Pod.Client, t.Pod.Name), home: s.Local.Home}
}

func (s *Set) folder(t *threads.Thread) threads.Folder {
	return threads.FolderOf(s.Local.Home, t.Project, t.ID)
}

// Survey asks the cluster about a pod that does not answer. Only the cluster's word makes a pod lost.
func (p pod) Survey(ctx context.Context, ts []*threads.Thread) ([]sessions.Observation, error) {
	seen, err := p.Remote.Survey(ctx, ts)
	if err != nil || seen[0].Pane != sessions.PaneUnknown {
		return seen, err
	}

	record := ts[0].Pod
	if status, err := record.Client.Status(ctx, record.Name); err == nil && status.Over() {
		position := seen[0].Position
		seen[0] = withoutPod(ts[0])
		seen[0].Position = position
		seen[0].LostPod = &sessions.LostPod{Name: record.Name, Why: status.Why}
	}
	return seen, nil
}

// Open gives a command in a new pod the round that it would have found on its input. An agent's brief has it.
func (p pod) Open(ctx context.Context, o sessions.Opening) (sessions.Opened, error) {
	t := o.Thread
	if t.Pod.Unused() && t.Mending() && t.Plan.Engine.Kind == engines.Shell {
		if _, err := p.Send(ctx, t, sessions.NewMessage("agents", t.Landing.Back.Message)); err != nil {
			return sessions.Opened{}, err
		}
	}
	return p.Remote.Open(ctx, o)
}

// Retire first brings the last screen here, since the pod goes next.
func (p pod) Retire(ctx context.Context, t *threads.Thread, skipTeardown bool) (worktree.Removal, error) {
	if t.Pod.Unused() {
		return worktree.Removal{}, remote.RetireWithoutPod(ctx, t)
	}
	if screen, err := p.Read(ctx, t, keptLines); err == nil {
		_ = atomicfile.WriteUnsynced(threads.FolderOf(p.home, t.Project, t.ID).Screen(), []byte(screen), 0o600)
	}
	return p.Remote.Retire(ctx, t, skipTeardown)
}

// Asking says when a survey makes a call to a thread's pod.
type Asking int

// The ways of asking.
const (
	AskNever Asking = iota
	// AskUnwatched takes the record for true while the runner keeps it so.
	AskUnwatched
	AskAlways
)

// SurveyPods is Survey for threads that have started in clusters. It starts no process for a pod that it does not ask.
func (s *Set) SurveyPods(
	ctx context.Context, ts []*threads.Thread, asking func(*threads.Thread) Asking,
) []sessions.Observation {
	seen := make([]sessions.Observation, len(ts))
	var toAsk []int
	for i, t := range ts {
		how := asking(t)
		switch {
		case !t.Pod.Usable():
			seen[i] = withoutPod(t)
		case how != AskAlways && lock.Held(watchLock(s.folder(t))):
			seen[i] = s.asWatched(t)
		case how == AskNever:
			seen[i] = NotAsked(t.Machine)
		default:
			toAsk = append(toAsk, i)
		}
	}
	for i, position := range remote.Positions(ctx, ts) {
		seen[i].Position = position
	}

	par.Many(toAsk, func(_, i int) {
		one, _ := s.pod(ts[i]).Survey(ctx, ts[i:i+1]) // it fails only when ctx ends, and has said so
		seen[i] = one[0]
	})
	return seen
}

// NotAsked is what is seen of a thread whose machine a look has left out.
func NotAsked(machine string) sessions.Observation {
	why := fault.New(fault.HostUnreachable, "machine %s was not asked", machine)
	return sessions.Observation{Pane: sessions.PaneUnknown, Why: why}
}

func withoutPod(t *threads.Thread) sessions.Observation {
	if !t.HasOpenRun() {
		return sessions.Observation{}
	}
	return sessions.Observation{Pane: sessions.PaneGone, Run: *t.Run}
}

func (s *Set) asWatched(t *threads.Thread) sessions.Observation {
	if why, err := os.ReadFile(silenceFile(s.folder(t))); err == nil {
		silence := fault.New(fault.HostUnreachable, "%s", why).WithFix("it works on meanwhile; agents doctor checks the way")
		return sessions.Observation{Pane: sessions.PaneUnknown, Why: silence}
	}
	if t.Status != threads.Running {
		return sessions.Observation{}
	}
	return sessions.Observation{Pane: sessions.PaneAlive, Run: *t.Run}
}

func watchLock(folder threads.Folder) string { return folder.File("pod.lock") }

func silenceFile(folder threads.Folder) string { return folder.File("pod-silence") }

// Watch is a promise to every other process that a thread's record is kept up to date with its pod. It is a lock, so
// it ends with the process that made it.
type Watch struct {
	folder  threads.Folder
	release func()
	silence string
}

// Watch promises nothing until its first Tell.
func (s *Set) Watch(t *threads.Thread) *Watch { return &Watch{folder: s.folder(t)} }

// Tell passes on whether the pod has answered a survey that is now on record. It reports whether that is news.
func (w *Watch) Tell(ctx context.Context, seen sessions.Observation) (news bool, err error) {
	silence := ""
	if seen.Pane == sessions.PaneUnknown {
		silence = seen.Why.Message
	}
	if w.release != nil && silence == w.silence {
		return false, nil
	}

	if silence == "" {
		err = atomicfile.RemoveAll(silenceFile(w.folder))
	} else {
		err = atomicfile.WriteUnsynced(silenceFile(w.folder), []byte(silence), 0o600)
	}
	if err == nil && w.release == nil {
		w.release, err = lock.Take(ctx, watchLock(w.folder))
	}
	if err != nil {
		w.End()
		return false, err
	}

	news = silence != w.silence
	w.silence = silence
	return news, nil
}

// End takes the promise back, until the next Tell.
func (w *Watch) End() {
	if w.release != nil {
		w.release()
		w.release = nil
	}
}
