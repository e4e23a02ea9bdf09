package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agents/coordinator"
)

func (a *app) tickVerb() *cobra.Command {
	return &cobra.Command{
		Use:     "tick [<slug>]",
		Short:   "Reconcile with tmux and git, and print the events that are new",
		Example: "  agents tick shop",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ticks, err := a.tick(cmd.Context(), args)
			if err != nil {
				return err
			}
			var l eventsLine
			for _, tick := range ticks {
				for _, event := range tick.Events {
					if len(args) == 0 {
						event.Project = string(tick.Project)
					}
					l.Events = append(l.Events, event)
				}
				if tick.Receipt != nil {
					l.Receipt, l.Next = tick.Receipt, append(l.Next, "agents context "+string(tick.Project))
				}
			}
			return a.print(&l)
		},
	}
}

func (a *app) tick(ctx context.Context, args []string) ([]coordinator.Ticked, error) {
	if len(args) == 1 {
		p, err := a.openProject(ctx, args[0])
		if err != nil {
			return nil, err
		}
		return p.Tick(ctx, []*coordinator.Project{p})
	}
	c, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	projects, err := c.Projects(ctx)
	if err != nil {
		return nil, err
	}
	return c.Tick(ctx, projects)
}
