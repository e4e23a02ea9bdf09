package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agents/coordinator"
	"agents/internal/config"
	"agents/sessions"
	"agents/threads"
)

// caller is who started this process. Everything that the coordinator knows of them comes from here.
func (a *app) caller() *coordinator.Caller {
	if a.who == nil {
		home, _ := config.FindHome() // the verbs that need a home say what is wrong with it
		a.who = coordinator.ProcessCaller(home)
	}
	return a.who
}

// listPanesEarly is the first step of a verb that only opens the store and looks.
func (a *app) listPanesEarly(ctx context.Context) {
	home, _ := config.FindHome() // open says what is wrong with it
	early := sessions.ListPanesEarly(ctx, home)
	a.closers = append(a.closers, early)
	a.caller().EarlyPanes = early
}

// open opens the store, for the rest of the call.
func (a *app) open(ctx context.Context) (*coordinator.Coordinator, error) {
	if a.opened != nil {
		return a.opened, nil
	}
	home, err := config.FindHome()
	if err != nil {
		return nil, err
	}
	c, err := coordinator.Open(ctx, home, a.caller())
	if err != nil {
		return nil, err
	}

	a.opened = c
	a.closers = append(a.closers, c)
	return c, nil
}

// parseSlug also makes the slug the project of the call's output lines.
func (a *app) parseSlug(arg string) (threads.Slug, error) {
	slug, err := threads.ParseSlug(arg)
	if err != nil {
		return "", err
	}
	a.project = slug
	return slug, nil
}

// openProject opens the project that an argument names.
func (a *app) openProject(ctx context.Context, arg string) (*coordinator.Project, error) {
	slug, err := a.parseSlug(arg)
	if err != nil {
		return nil, err
	}
	c, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	return c.Project(ctx, slug)
}

// openWithOptionalSlug is open for a verb that covers every project, or the one that its argument names.
func (a *app) openWithOptionalSlug(ctx context.Context, args []string) (*coordinator.Coordinator, error) {
	if len(args) == 1 {
		if _, err := a.openProject(ctx, args[0]); err != nil {
			return nil, err
		}
	}
	return a.open(ctx)
}

// projectRun is the body of a verb whose arguments are a slug and then thread ids.
type projectRun func(ctx context.Context, p *coordinator.Project, ids []threads.ID) error

// many is for onProject: as many ids as are given.
const many = -1

// onProject makes cmd take a slug, which may be left out, and from least to most thread ids, and run on them.
func (a *app) onProject(cmd *cobra.Command, least, most int, run projectRun) *cobra.Command {
	cmd.Use = strings.Replace(cmd.Use, " <slug>", " [<slug>]", 1)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) < least {
			return usage(cmd, "name the thread")
		}
		if most != many && len(args) > 1+most {
			return oneTooMany(cmd, args[1+most])
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, ids, err := a.locate(cmd, args, least, most)
		if err != nil {
			return err
		}
		return run(cmd.Context(), p, ids)
	}
	return cmd
}

// threadsOf picks some of a project's threads.
type threadsOf func(context.Context, *coordinator.Project) ([]threads.ID, error)

// onThreads is onProject for a verb that takes either ids or --all, which stands for the threads that every returns.
func (a *app) onThreads(cmd *cobra.Command, all *bool, every threadsOf, run projectRun) *cobra.Command {
	a.onProject(cmd, 1, many, run)
	checkNamed := cmd.Args
	runNamed := cmd.RunE

	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *all {
			return nil
		}
		return checkNamed(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*all {
			return runNamed(cmd, args)
		}
		p, named, err := a.locate(cmd, args, 0, many)
		if err != nil {
			return err
		}
		if len(named) > 0 {
			return usage(cmd, "name either threads or --all")
		}

		ids, err := every(cmd.Context(), p)
		if err != nil {
			return err
		}
		if len(ids) == 0 {
			return a.print(&line{Progress: []string{"no thread was left for it"}})
		}
		return run(cmd.Context(), p, ids)
	}
	return cmd
}

func parseIDs(args []string) (ids []threads.ID, err error) {
	for _, arg := range args {
		id, err := threads.ParseID(arg)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}
