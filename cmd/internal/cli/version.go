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
			l := versionLine{Version: build.Version}
			if !build.Cgo {
				l.Progress = []string{"this binary was built without cgo, so it has no SQLite; build it again with CGO_ENABLED=1"}
			}
			return a.print(&l)
		},
	}
}

type versionLine struct {
	line
	Version string `json:"version"`
}

func (l *versionLine) text(p *page) { p.linef("agents %s", l.Version) }
