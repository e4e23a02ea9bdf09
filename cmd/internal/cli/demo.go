package cli

import (
	"github.com/spf13/cobra"

	"agents/cmd/internal/demo"
)

func (a *app) demoVerb() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Watch three scripted workers go through the whole loop, in a temporary folder",
		Example: "  agents demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			a.progress.stop()
			if !a.asJSON {
				return demo.Run(ctx, a.stdout)
			}
			if err := demo.Run(ctx, a.stderr); err != nil {
				return err
			}
			return a.print(&line{})
		},
	}
}
