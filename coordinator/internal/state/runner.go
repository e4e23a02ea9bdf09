package state

import (
	"context"
	"errors"
	"maps"
	"slices"

	"agents/coordinator/internal/caller"
	"agents/coordinator/internal/records"
	"agents/internal/bell"
	"agents/internal/config"
	"agents/internal/fault"
	"agents/internal/handoff"
	"agents/internal/lock"
	"agents/internal/redact"
	"agents/sessions"
	"agents/threads"
)

// RunnerControl starts, feeds and ends a project's runner from outside, and notices when it has died.
type RunnerControl struct {
	files   Files
	records *Records
	caller  *caller.Caller
}

// Tasks are what a verb has authorised the runner to do with the caller's environment.
type Tasks struct {
	// Threads are to be opened.
	Threads []threads.ID `json:"threads"`
	// Landing is set where followed threads are to be tested, reviewed and landed.
	Landing bool `json:"landing,omitempty"`
}

// Handover is what a prompted verb gives the runner: its caller's environment, and the work to do with it.
// It passes between releases, so its fields stay as they are.
type Handover struct {
	Home config.Home `json:"home"`
	Run  threads.Run `json:"run"`
	Env  []string    `json:"env"`
	Tasks

	// Replaces is set for a runner that takes over from one of an older release.
	Replaces bool `json:"replaces,omitempty"`
	// ThreadEnvs and LandingEnv are the environments that the runner before this one had.
	ThreadEnvs map[threads.ID][]string `json:"inherited,omitempty"`
	LandingEnv []string                `json:"landing_env,omitempty"`
}

// Alive reports whether the project has a runner now.
func (r RunnerControl) Alive() bool { return lock.Held(r.files.Runner().Life) }

// Outdated reports whether the project's runner is from before the store's last migration.
func (r RunnerControl) Outdated() bool { return r.outdatedIn(r.records.Project()) }

func (r RunnerControl) outdatedIn(project *records.ProjectRecord) bool {
	return project.Runner != nil && project.RunnerFormat < records.Format && r.Alive()
}

// Ensure hands the tasks and the caller's environment to the runner, which it starts if there is none.
func (r RunnerControl) Ensure(ctx context.Context, tasks Tasks) error {
	release, err := lock.Take(ctx, r.files.Runner().Gate)
	if err != nil {
		return err
	}
	defer release()

	return r.HandOver(ctx, Handover{
		Home:  r.files.Home,
		Run:   *sessions.NewRun(r.caller.Socket),
		Env:   sessions.ServiceEnv(r.caller.Env),
		Tasks: tasks,
	})
}

// HandOver gives the runner a handover. If there is no runner, it starts one as the handover's run.
// The caller holds the gate.
func (r RunnerControl) HandOver(ctx context.Context, handover Handover) error {
	slug := r.files.Slug
	project, err := records.LoadProject(ctx, r.records.DB, slug)
	if err != nil {
		return err
	}
	if r.outdatedIn(project) {
		return fault.New(fault.WrongState, "the runner is from before the upgrade, and could not be replaced").
			WithFix("end the tmux session %s/_runner, then run: agents resume %[1]s --reopen", slug)
	}

	// Whoever stores what the runner does with these environments can then hide their secrets.
	envs := append(slices.Collect(maps.Values(handover.ThreadEnvs)), handover.Env, handover.LandingEnv)
	for _, env := range envs {
		if err := redact.New(env).Save(ctx, threads.SecretDigests(r.files.Home, slug)); err != nil {
			return err
		}
	}

	pipe := r.files.Runner().Pipe
	if r.Alive() {
		// It may be killed at any moment, also between the ring and its answer.
		err := handoff.Send(ctx, pipe, handover, r.ring)
		if !errors.Is(err, handoff.ErrReceiverEnded) {
			return err
		}
	}
	return handoff.Send(ctx, pipe, handover, func() (func() bool, error) { return r.start(ctx, handover.Run) })
}

// ring calls the runner that is at work to its pipe.
func (r RunnerControl) ring() (alive func() bool, err error) {
	if !bell.Ring(r.files.Runner().Bell) {
		return nil, handoff.ErrReceiverEnded
	}
	return r.Alive, nil
}

func (r RunnerControl) start(ctx context.Context, run threads.Run) (alive func() bool, err error) {
	// Recorded first, so that `archive` can end the runner even if we are killed now.
	err = r.records.UpdateProject(ctx, func(_ *Tx, project *records.ProjectRecord) error {
		project.Runner = &run
		project.RunnerFormat = records.Format
		return nil
	})
	if err != nil {
		return nil, err
	}

	slug := string(r.files.Slug)
	run, err = sessions.StartService(ctx, run, slug+"/_runner", "_runner", r.files.Home.State, slug)
	return sessions.AliveCheck(run), err
}

// End ends the runner at once. That leaves nothing half done that a later verb cannot finish.
func (r RunnerControl) End(ctx context.Context) error {
	release, err := lock.Take(ctx, r.files.Runner().Gate)
	if err != nil {
		return err
	}
	defer release()

	if err := r.records.Refresh(ctx); err != nil {
		return err
	}
	run := r.records.Project().Runner
	if run == nil || !r.Alive() {
		return nil
	}
	return sessions.EndService(ctx, *run)
}
