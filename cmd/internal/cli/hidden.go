package cli

import (
	"github.com/spf13/cobra"

	"agents/coordinator"
	"agents/sessions"
	"agents/threads"
)

// launchVerb is what a thread's pane runs.
func (a *app) launchVerb() *cobra.Command {
	return &cobra.Command{
		Use:    "_launch <pipe>",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.asText = true
			code, err := sessions.Launch(cmd.Context(), args[0])
			if err != nil {
				a.fail(err) // the pane's own status is still the engine's
			}
			return exitStatus(code)
		},
	}
}

// runnerVerb is what a runner's pane runs.
func (a *app) runnerVerb() *cobra.Command {
	return &cobra.Command{
		Use:    "_runner <state folder> <slug>",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.asText = true
			return coordinator.RunRunner(cmd.Context(), args[0], threads.Slug(args[1]))
		},
	}
}
