package cli

import (
	"github.com/spf13/cobra"

	"agents/allowlist"
)

func (a *app) setupVerb() *cobra.Command {
	var target string
	cmd := &cobra.Command{
		Use:     "setup --print claude",
		Short:   "Print the allow-list for a lead agent",
		Example: "  agents setup --print claude",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if target != "claude" {
				return usage(cmd, "there is nothing to print for %q", target)
			}
			return a.printJSON(allowlist.ClaudeLead(), "  ")
		},
	}
	cmd.Flags().StringVar(&target, "print", "", "print the settings for this agent")
	_ = cmd.MarkFlagRequired("print")
	return cmd
}
