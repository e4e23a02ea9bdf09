package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agents/cmd/internal/top"
	"agents/coordinator"
	"agents/internal/text"
	"agents/threads"
)

func (a *app) statusVerb() *cobra.Command {
	l := statusLine{Counts: map[threads.Group]int{}}
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Count all projects' threads by group, in one short line",
		Example: `  agents status
  tmux set -g status-right '#(agents status --tmux)'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.asText = a.asText || l.forTmux
			a.listPanesEarly(cmd.Context())
			views, err := a.overview(cmd.Context(), nil, false)
			if err != nil {
				return err
			}
			l.Budgets, err = a.budgets(cmd.Context())
			if err != nil {
				return err
			}
			for _, t := range views {
				l.Counts[t.Group]++
				l.NoRunner = l.NoRunner || t.Stranded()
			}
			l.Paused = coordinator.PausedProjects(views)
			return a.print(&l)
		},
	}
	cmd.Flags().BoolVar(&l.forTmux, "tmux", false,
		"print the board's signs, for a tmux status line; nothing while no thread is under way")
	return cmd
}

type statusLine struct {
	line
	Counts map[threads.Group]int `json:"counts,omitempty"`
	// Budgets are those of the projects that have one.
	Budgets []coordinator.ProjectSpending `json:"budgets,omitempty"`
	// NoRunner is set where some thread waits for a runner that has died.
	NoRunner bool `json:"no_runner,omitempty"`
	// Paused names the projects that open and land nothing.
	Paused  []threads.Slug `json:"paused,omitempty"`
	forTmux bool
}

func (l *statusLine) text(p *page) {
	var parts []string
	for _, group := range threads.Groups() {
		n := l.Counts[group]
		switch {
		case n == 0:
		case !l.forTmux:
			parts = append(parts, fmt.Sprintf("%d %s", n, group))
		case group == threads.GroupWaiting: // reversed, which stands out on a bar of any colour
			parts = append(parts, fmt.Sprintf("#[reverse] %s %d waiting #[noreverse]", top.Sign(group), n))
		case group != threads.GroupDone && group != threads.GroupStopped && group != threads.GroupProposed:
			parts = append(parts, fmt.Sprintf("%s %d", top.Sign(group), n))
		}
	}
	for _, slug := range l.Paused {
		parts = append(parts, string(slug)+" is paused")
	}
	for _, budget := range l.Budgets {
		if len(parts) > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", budget.Project, budget.Spending))
		}
	}
	if l.NoRunner && l.forTmux {
		parts = append(parts, "#[reverse] no runner #[noreverse]")
	} else if l.NoRunner {
		parts = append(parts, "and no runner to carry them on: see agents overview")
	}

	switch {
	case l.forTmux:
		p.linef("%s", strings.Join(parts, "  "))
	case len(parts) == 0:
		p.linef("no threads")
	default:
		p.linef("%s", text.Join(parts))
	}
}
