package remote

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"time"

	"agents/internal/atomicfile"
	"agents/internal/build"
	"agents/internal/clock"
	"agents/internal/git"
	"agents/internal/kube"
	"agents/internal/text"
	"agents/sessions"
	"agents/threads"
	"agents/threads/worktree"
)

// podTimeout is the default for a pod. kubectl may have to sign in before it says anything.
const podTimeout = "15s"

// Pod returns a pod of a cluster, as a machine that is reached through kubectl.
func (f *Fleet) Pod(machine string, client kube.Client, name string) *Machine {
	cluster := f.Machine(machine)
	if cluster.unusable != nil {
		return cluster
	}

	settings := cluster.Machine
	settings.SSH = ""
	settings.Command = client.ExecPrefix(name, false)
	settings.AttachCommand = client.ExecPrefix(name, true)
	settings.Root = kube.Root
	settings.Timeout = cmp.Or(settings.Timeout, podTimeout)
	return f.known(machine+"\n"+name, machine, settings)
}

// PodGreeting is where any pod will put a thread. It is known before there is a pod to ask.
func (f *Fleet) PodGreeting() (Greeting, error) {
	lead, err := f.lead()
	return Greeting{Folder: path.Join(kube.Root, lead), Socket: path.Join(kube.Root, "tmux")}, err
}

// Owner returns the token that marks the pods which this state folder makes for one purpose.
func (f *Fleet) Owner(purpose string) (string, error) {
	lead, err := f.lead()
	return text.Digest(lead + "\n" + purpose), err
}

// Furnish is Prepare in one call, for a machine that is new.
func (m *Machine) Furnish(ctx context.Context) error {
	err := m.install(ctx, furnishScript, fmt.Sprintf("\"version\":%q\n", build.Version))
	if err == nil || Lost(err) {
		return err
	}
	_, _, err = m.Prepare(ctx) // it says why
	return err
}

// firstOffer is for a new pod, which has nothing and so is not asked what it lacks.
func firstOffer(ctx context.Context, t *threads.Thread) offer {
	var saved []string
	if t.Pod.Saved != "" {
		saved = append(saved, t.Pod.Saved)
	}
	return newOffer(ctx, t, true, saved)
}

var (
	// saveEvery bounds the work that goes with a pod.
	saveEvery = clock.Timer{Name: "pod-save", Default: 20 * time.Second}
	// lookEvery is how often a pod looks for what leaves no letter, such as a commit.
	lookEvery = clock.Timer{Name: "pod-look", Default: 2 * time.Second}
	// newsLimit is how long one call waits. Each call costs a run of kubectl.
	newsLimit = clock.Timer{Name: "pod-news-limit", Default: 5 * time.Minute}
)

// pace carries the lead's timers.
type pace struct {
	Save  time.Duration `json:"save"`
	Look  time.Duration `json:"look"`
	Limit time.Duration `json:"limit"`
}

// News is what AwaitNews has found, beside what a survey will.
type News struct {
	// Saved is the autosave that holds what is uncommitted. It is empty if nothing is.
	Saved string `json:"saved,omitempty"`
	// Unsaved says why the work could not be saved just now.
	Unsaved string `json:"unsaved,omitempty"`
}

// AwaitNews has a thread's work saved at a steady pace, and returns once its record is no longer the whole truth.
// The lead's clone then has its commits and its saved work.
func (m *Machine) AwaitNews(ctx context.Context, t *threads.Thread) (News, error) {
	args := pace{Save: saveEvery.Duration(), Look: lookEvery.Duration(), Limit: newsLimit.Duration()}
	return ask[News](ctx, m, call{method: "await-news", threads: one(t), args: args, fetch: fetchAll})
}

func (s *server) awaitNews(ctx context.Context, t *threads.Thread, p pace) (News, error) {
	news := News{Saved: t.Pod.Saved}
	began := time.Now()
	for time.Since(began) < p.Limit && s.connected.Err() == nil {
		leadHasAll, err := s.leadHasAll(ctx)
		moved := err == nil && !leadHasAll
		saves := moved || s.saveIsDue(t, p) // so that the save fits the commits that it goes with
		if saves {
			news = s.saveWork(ctx, t)
		}
		if moved || news != (News{Saved: t.Pod.Saved}) || s.hasChanged(ctx, t, saves) {
			break
		}

		if _, err := s.awaitLetter(ctx, p.Look); err != nil || s.hasLetter() {
			return news, err
		}
	}
	return news, nil
}

// saveIsDue goes by a file, since a worker that posts much ends each call early. A pod that has been told to end saves
// at every look.
func (s *server) saveIsDue(t *threads.Thread, p pace) bool {
	every := p.Save
	if _, err := os.Stat(kube.LeavingFile); err == nil {
		every = p.Look
	}

	stamp := s.folder(t).File("last-save")
	if last, err := os.Stat(stamp); err == nil && time.Since(last.ModTime()).Abs() < every {
		return false
	}
	_ = atomicfile.WriteUnsynced(stamp, nil, 0o600) // without it, every look saves
	return true
}

func (s *server) saveWork(ctx context.Context, t *threads.Thread) News {
	saved, err := s.inTurn(func(ctx context.Context) (any, error) { return s.savedWork(ctx, t) })(ctx)
	if err != nil {
		return News{Saved: t.Pod.Saved, Unsaved: err.Error()}
	}
	return News{Saved: saved.(string)}
}

// savedWork returns "" for a clean worktree, whose last autosave holds what has been committed or thrown away since.
func (s *server) savedWork(ctx context.Context, t *threads.Thread) (string, error) {
	if err := saveSideWork(ctx, t); err != nil {
		return "", err
	}

	commit, err := s.host.Autosave(ctx, t)
	if commit != "" || err != nil {
		return commit, err
	}

	work, err := s.host.Work(ctx, t)
	if len(work.Uncommitted) == 0 || err != nil {
		return "", err
	}
	commit, err = git.ReadRef(ctx, t.Checkout.Clone, worktree.Of(t).AutosaveRef())
	return cmp.Or(commit, t.Pod.Saved), err
}

// hasChanged reports whether a survey would have something to record. Usage grows with every second of work, and so
// counts only now and then.
func (s *server) hasChanged(ctx context.Context, t *threads.Thread, countUsage bool) bool {
	seen, err := s.host.Survey(ctx, one(t))
	if err != nil {
		return true
	}

	now := seen[0]
	ended := t.Status == threads.Running && t.Intent == nil && now.Pane != sessions.PaneAlive
	return ended || countUsage && now.Usage != nil && now.Usage.Exceeds(t.Usage)
}

// Positions is the part of a survey that needs only the lead's clones, for threads whose pods are not asked.
func Positions(ctx context.Context, ts []*threads.Thread) []*threads.Position {
	clones := readers{}
	heads := make(map[*threads.Thread]string, len(ts))
	for _, t := range ts {
		heads[t] = tracking(t)
		if !t.Pod.Usable() && clones.refs(ctx, t.Checkout.Clone, tracking(t))[tracking(t)] == "" {
			heads[t] = git.BranchRef(t.Checkout.Branch) // its pod went in good order
		}
	}

	mirror(ctx, ts)
	head := func(t *threads.Thread) string { return heads[t] }
	moved, _ := worktree.Positions(ctx, ts, head) // the next look tries again
	return moved
}

// RetireWithoutPod is Retire for a thread of which the lead's clone has all that is left.
func RetireWithoutPod(ctx context.Context, t *threads.Thread) error {
	if t.Checkout.GivenUp {
		return keepWhatCameBack(ctx, t)
	}
	if t.Pod.Saved != "" {
		if err := saveAstray(ctx, t, t.Pod.Saved); err != nil {
			return err
		}
	}
	return dropTracking(ctx, t)
}
