package cli

import (
	"io"

	"github.com/spf13/cobra"

	"agents/allowlist"
	"agents/internal/build"
	"agents/sessions/engines"
)

func (a *app) setupVerb() *cobra.Command {
	var target string
	cmd := &cobra.Command{
		Use:     "setup --print claude|codex|gemini|muse|cron|systemd|launchd",
		Short:   "Print the allow-list for a lead agent, or the entry for a timer",
		Example: "  agents setup --print claude",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if target == "claude" {
				self, err := build.Self()
				if err != nil {
					return err
				}
				return a.printJSON(engines.ClaudeLeadSettings(self), "  ")
			}
			if timer, is := timers()[target]; is {
				return a.printTimer(timer)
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
