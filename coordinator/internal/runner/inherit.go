package runner

import (
	"context"
	"slices"
	"strings"
	"time"

	"agents/coordinator/internal/caller"
	"agents/coordinator/internal/state"
	"agents/internal/bell"
	"agents/internal/clock"
	"agents/internal/handoff"
	"agents/internal/proc"
	"agents/sessions"
	"agents/threads"
)

// inheritPatience is how long a runner has to give its environments, or to start a program that shows one.
var inheritPatience = clock.Timer{Name: "runner-inherit", Default: 5 * time.Second}

// inherit gets a runner's environments, and reports whether they will do for all that is pending.
func inherit(ctx context.Context, p *state.Handle, runner proc.ID) (handover state.Handover, known bool) {
	files := p.Files.Runner()
	if !bell.Ring(files.HeirBell) {
		return inheritFromFormat1(ctx, p, runner)
	}

	known = within(inheritPatience.Duration(), func() bool {
		err := handoff.Receive(files.HeirPipe, func(given state.Handover) error {
			handover = given
			return nil
		})
		return err == nil
	})
	return handover, known
}

// inheritFromFormat1 is inherit for a runner that cannot be asked.
func inheritFromFormat1(ctx context.Context, p *state.Handle, runner proc.ID) (handover state.Handover, known bool) {
	ts, err := p.Records.Unfinished(ctx)
	startsPrograms := func(t *threads.Thread) bool { return t.HasOpenRun() || t.Following() }
	if slices.ContainsFunc(ts, startsPrograms) {
		handover = readFromChildren(p, runner)
	}
	if handover.Env != nil {
		return handover, true
	}

	// With nothing to open or land, the environment of its pane does for the wake.
	handover.Env = sessions.ServiceEnv(proc.Environ(runner.PID))
	path := slices.Concat(p.Record().ToolDirs, []string{caller.Getenv(handover.Env, "PATH")})
	handover.Env = append(handover.Env, "PATH="+strings.Join(path, ":"))
	return handover, err == nil && !slices.ContainsFunc(ts, (*threads.Thread).NeedsRunner)
}

// readFromChildren reads a runner's environments off the programs that it starts. A test has the environment of
// `follow`. tmux, which the runner asks after every change, has that of the verb that started the runner. So has git,
// beside a few variables of ours.
func readFromChildren(p *state.Handle, runner proc.ID) state.Handover {
	var ofTmux, ofGit, ofTest []string
	var poked time.Time
	within(inheritPatience.Duration(), func() bool {
		if time.Since(poked) > 50*time.Millisecond {
			p.Files.Poke()
			poked = time.Now()
		}

		for _, child := range proc.Children(runner.PID) {
			program := proc.Program(proc.Args(child)) // first, since a child has its parent's until it has started
			env := proc.Environ(child)
			switch {
			case len(env) == 0:
			case caller.Getenv(env, threads.LandingVariable) != "":
				ofTest = sessions.ServiceEnv(env)
			case program == "tmux":
				ofTmux = sessions.ServiceEnv(env)
			case program == "git":
				ofGit = sessions.ServiceEnv(slices.DeleteFunc(env, addedForGit))
			}
		}
		return ofTmux != nil
	})

	var handover state.Handover
	for _, env := range [][]string{ofGit, ofTest, ofTmux} { // the last is the best
		if env != nil {
			handover.Env = env
		}
	}
	handover.LandingEnv = ofTest
	return handover
}

func addedForGit(entry string) bool { return strings.HasPrefix(entry, "GIT_") || entry == "LC_ALL=C" }
