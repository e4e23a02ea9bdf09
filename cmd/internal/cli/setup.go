package cli

import (
	"io"

	"github.com/spf13/cobra"

	"agents/allowlist"
)

func (a *app) setupVerb() *cobra.Command {
	var target string
	cmd := &cobra.Command{
		Use:     "setup --print claude|codex|gemini|muse",
		Short:   "Print the allow-list for a lead agent",
		Example: "  agents setup --print claude",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if target == "claude" {
				return a.printJSON(allowlist.ClaudeLead(), "  ")
			}
			write, known := map[string]func() string{"codex": allowlist.CodexLead, "gemini": allowlist.GeminiLead, "muse": allowlist.MuseLead}[target]
			if !known {
				return usage(cmd, "there is nothing to print for %q", target)
			}
			_, err := io.WriteString(a.stdout, write())
			return err
		},
	}
	cmd.Flags().StringVar(&target, "print", "", "print the settings for this agent")
	_ = cmd.MarkFlagRequired("print")
	return cmd
}
