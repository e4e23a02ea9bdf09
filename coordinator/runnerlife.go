package coordinator

import (
	"context"
	"fmt"
	"os"
	"slices"

	"agents/coordinator/internal/records"
	"agents/inbox"
	"agents/internal/bell"
	"agents/internal/config"
	"agents/internal/handoff"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/internal/text"
	"agents/sessions"
	"agents/threads"
)

// RunnerFiles are how a project's runner and the verbs find each other.
type RunnerFiles struct {
	// Life is the lock that the runner holds for as long as it lives.
	Life string
	// Gate is held by a verb while it hands over work and by the runner while it decides to exit,
	// so that no work is handed to a runner on its way out.
	Gate string
	// Pipe carries a Handover, and Bell says that one is waiting.
	Pipe, Bell string
}

// RunnerFilesOf returns a project's.
func RunnerFilesOf(home config.Home, slug threads.Slug) RunnerFiles {
	prefix := home.Project(string(slug)) + "/runner."
	return RunnerFiles{Life: prefix + "lock", Gate: prefix + "gate", Pipe: prefix + "pipe", Bell: prefix + "bell"}
}

// Handover is what a prompted verb gives the runner: its caller's environment, and the threads to open with it.
type Handover struct {
	Home    config.Home  `json:"home"`
	Run     threads.Run  `json:"run"`
	Env     []string     `json:"env"`
	Threads []threads.ID `json:"threads"`
}

func (p *Project) runnerFiles() RunnerFiles { return RunnerFilesOf(p.home, p.Slug) }

func (p *Project) runnerAlive() bool { return lock.Held(p.runnerFiles().Life) }

// ensureRunner hands the caller's environment to the runner, which it starts if there is none.
func (p *Project) ensureRunner(ctx context.Context, ids ...threads.ID) error {
	files := p.runnerFiles()
	release, err := lock.Take(ctx, files.Gate)
	if err != nil {
		return err
	}
	defer release()
	run := sessions.NewRun(sessions.DefaultSocket())
	handover := Handover{Home: p.home, Run: *run, Env: sessions.ServiceEnv(os.Environ()), Threads: ids}
	return handoff.Send(ctx, files.Pipe, handover, func() error {
		if p.runnerAlive() && bell.Ring(files.Bell) {
			return nil
		}
		// Recorded first, so that `archive` can end it even if we are killed now.
		if err := p.updateProject(ctx, func(_ store.Querier, record *records.Project) error {
			record.Runner = run
			return nil
		}); err != nil {
			return err
		}
		_, err := sessions.StartService(ctx, *run, string(p.Slug)+"/_runner", "_runner", p.home.State, string(p.Slug))
		return err
	})
}

// ActAsRunner names the runner in the receipts of this coordinator.
func (c *Coordinator) ActAsRunner() { c.actor = "runner" }

// Pending reports whether anything that was authorised is left for the runner to do.
func (p *Project) Pending(ctx context.Context) (bool, error) {
	if err := p.refresh(ctx); err != nil || p.record.Archived {
		return false, err
	}
	if p.scheduled() {
		return true, nil
	}
	ts, err := records.Current(ctx, p.db, p.Slug)
	return p.wakeNeedsRunner(ctx, ts) || slices.ContainsFunc(ts, func(t *threads.Thread) bool { return t.Status == threads.Queued || t.Following() }), err
}

// noticeDeadRunner files one event when work is pending and nothing will do it.
func (p *Project) noticeDeadRunner(ctx context.Context, board []sighted) error {
	if p.scheduled() {
		return p.noticeDeadScheduler(ctx)
	}
	waiting := queued(board)
	if p.runnerAlive() {
		return nil
	}
	if len(waiting) == 0 {
		return p.noticeDeadLander(ctx, board)
	}
	// A verb that has queued a thread holds its lock until the runner is up.
	newest := waiting[len(waiting)-1]
	if lock.Held(p.folder(newest.ID).Lock()) || lock.Held(p.runnerFiles().Gate) || p.runnerAlive() {
		return nil
	}
	if err := p.refresh(ctx); err != nil {
		return err
	}
	key := fmt.Sprintf("runner:%d", newest.Plan.Queued.UnixNano())
	if p.record.Runner != nil {
		key += ":" + p.record.Runner.Token
	}
	if filed, err := inbox.Filed(ctx, p.db, string(p.Slug), key); filed || err != nil {
		return err
	}
	return p.write(ctx, func(tx store.Querier) error {
		// The runner may have opened it and left in good order since the survey.
		if t, err := records.LoadThread(ctx, tx, p.Slug, newest.ID); err != nil || t.Status != threads.Queued {
			return err
		}
		_, err := p.fileEvent(ctx, tx, &inbox.Event{
			Kind: inbox.KindRunner, From: ourName, Key: key,
			Text: fmt.Sprintf("the runner has died with %s queued; agents resume %s --reopen starts it again", text.Count(len(waiting), "thread"), p.Slug),
		})
		return err
	})
}

// endRunner ends the runner at once. It leaves nothing half done that a later verb cannot finish.
func (p *Project) endRunner(ctx context.Context) error {
	release, err := lock.Take(ctx, p.runnerFiles().Gate)
	if err != nil {
		return err
	}
	defer release()
	if err := p.refresh(ctx); err != nil || p.record.Runner == nil || !p.runnerAlive() {
		return err
	}
	return sessions.EndService(ctx, *p.record.Runner)
}
