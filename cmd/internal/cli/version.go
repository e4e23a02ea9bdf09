package cli

import (
	"github.com/spf13/cobra"

	"agents/internal/build"
)

func (a *app) versionVerb() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  agents version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.print(&versionLine{Version: build.Version})
		},
	}
}

type versionLine struct {
	line
	Version string `json:"version"`
}

func (l *versionLine) text(p *page) { p.linef("agents %s", l.Version) }
