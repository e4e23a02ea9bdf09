// Package runner carries on, with no lead at hand, what prompted verbs have authorised. A project has one runner,
// which exits when nothing is pending.
package runner

import (
	"context"
	"fmt"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"agents/coordinator"
	"agents/internal/bell"
	"agents/internal/config"
	"agents/internal/handoff"
	"agents/internal/lock"
	"agents/sessions"
	"agents/threads"
)

// poll bounds how late it notices what leaves no trace in a mailbox, such as a killed pane.
// With nothing held up by that, it looks less often.
const (
	poll     = 5 * time.Second
	idlePoll = 15 * time.Second
)

type runner struct {
	files coordinator.RunnerFiles

	mu     sync.Mutex
	latest coordinator.Handover
	envs   map[threads.ID][]string
}

// Run is the runner's process. state is the state folder.
func Run(ctx context.Context, state string, slug threads.Slug) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	debug.SetGCPercent(20) // it lives long and allocates little, so a small heap is worth more than rare collections
	r := &runner{files: coordinator.RunnerFilesOf(config.Home{State: state}, slug), envs: map[threads.ID][]string{}}
	briefly, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	release, err := lock.Take(briefly, r.files.Life)
	if err != nil {
		return fmt.Errorf("another runner is at work: %w", err)
	}
	die := sync.OnceFunc(release)
	defer die()
	door, err := bell.Listen(r.files.Bell)
	if err != nil {
		return err
	}
	defer door.Close()
	if err := handoff.Receive(r.files.Pipe, r.take); err != nil {
		return err
	}
	first := r.latest
	go func() { // apart from the work, so that a verb never waits for that
		for range door.C {
			_ = handoff.Receive(r.files.Pipe, r.take)
		}
	}()
	sessions.AdoptEnv(first.Home, first.Run, first.Env)

	c, err := coordinator.Open(ctx, first.Home)
	if err != nil {
		return err
	}
	defer c.Close()
	c.ActAsRunner()
	project, err := c.Project(ctx, slug)
	if err != nil {
		return err
	}
	fmt.Printf("The runner of %s. It closes by itself when nothing is pending or armed.\n", slug)
	stopWake, err := keepWake(ctx, c, project)
	if err != nil {
		return err
	}
	defer stopWake()
	return r.work(ctx, project, die)
}

func (r *runner) take(h coordinator.Handover) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = h
	for _, id := range h.Threads {
		r.envs[id] = h.Env
	}
	return nil
}

// env is the environment of the verb that queued a thread, or else of the latest one.
func (r *runner) env(id threads.ID) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if env, ok := r.envs[id]; ok {
		return env
	}
	return r.latest.Env
}

func (r *runner) work(ctx context.Context, project *coordinator.Project, die func()) error {
	watch := project.Watch()
	defer watch.Close()
	// Apart from the opening, since a test may take minutes.
	lander := project.Lander(r.env)
	landing, stopLanding := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { lander.Run(landing, func(err error) { logged(ctx, err) }) })
	defer running.Wait()
	defer stopLanding()
	for {
		logged(ctx, project.OpenReady(ctx, r.env))
		lander.Nudge()
		if r.leaveIfIdle(ctx, project, die) {
			return nil
		}
		wait := idlePoll
		if project.Hurried(ctx) {
			wait = poll
		}
		if watch.Next(ctx, wait) != nil {
			return nil
		}
	}
}

func (r *runner) leaveIfIdle(ctx context.Context, project *coordinator.Project, die func()) bool {
	if pending, err := project.Pending(ctx); pending || err != nil {
		return false
	}
	release, err := lock.Take(ctx, r.files.Gate)
	if err != nil {
		return false
	}
	defer release()
	if pending, err := project.Pending(ctx); pending || err != nil {
		return false
	}
	die()
	return true
}
