package coordinator

import (
	"cmp"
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
	return p.wakeNeedsRunner(ctx, ts) || slices.ContainsFunc(ts, needsRunner), err
}

// needsRunner reports whether only the runner can take a thread further.
func needsRunner(t *threads.Thread) bool { return t.Status == threads.Queued || t.Following() }

// noticeDeadRunner files one event for each runner that dies with the scheduler armed, or with work on the board left to it.
func (p *Project) noticeDeadRunner(ctx context.Context, board []sighted) error {
	stranded := slices.DeleteFunc(slices.Clone(board), func(s sighted) bool { return !needsRunner(s.Thread) || s.Intent != nil })
	if len(stranded) == 0 && !p.scheduled() || p.runnerAlive() {
		return nil
	}
	if err := p.refresh(ctx); err != nil {
		return err
	}
	key := "runner:" + cmp.Or(p.record.Runner, &threads.Run{}).Token
	if filed, err := inbox.Filed(ctx, p.db, string(p.Slug), key); filed || err != nil {
		return err
	}
	// A verb that has left work for the runner holds one of these until that is up.
	locks := []string{p.file(armLock), p.landingLock()}
	for _, t := range queued(board) {
		locks = append(locks, p.folder(t.ID).Lock())
	}
	if slices.ContainsFunc(append(locks, p.runnerFiles().Gate), lock.Held) || p.runnerAlive() {
		return nil
	}
	return p.write(ctx, func(tx store.Querier) error {
		// The runner may have done its work and left in good order since the survey.
		record, err := records.LoadProject(ctx, tx, p.Slug)
		if err != nil || record.Archived {
			return err
		}
		missed := p.project(record).scheduled()
		for _, s := range stranded {
			t, err := records.LoadThread(ctx, tx, p.Slug, s.ID)
			if err != nil {
				return err
			}
			missed = missed || needsRunner(t)
		}
		if missed {
			_, err = p.fileEvent(ctx, tx, &inbox.Event{
				Kind: inbox.KindRunner, From: ourName, Key: key,
				Text: fmt.Sprintf("the runner has died, so nothing ticks, opens or lands; agents resume %s --reopen starts it again", p.Slug),
			})
		}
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
