package cli

import (
	"io"

	"github.com/spf13/cobra"

	"agents/sessions/remote"
)

// hostVerb is what a lead runs on another machine. With no folder it prints its environment, for a login shell to run.
func (a *app) hostVerb() *cobra.Command {
	return &cobra.Command{
		Use:    "_host [<folder>]",
		Hidden: true,
		Args:   cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.asText = true; len(args) == 0 {
				_, err := io.WriteString(a.stdout, remote.PrintEnv())
				return err
			}
			return remote.Serve(cmd.Context(), args[0], a.stdin, a.stdout)
		},
	}
}
