package cli

import (
	"bufio"
	"bytes"
	"context"

	"github.com/spf13/cobra"

	"agents/coordinator"
)

func (a *app) overviewVerb() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "overview [<slug>]",
		Short:   "List every thread with its group",
		Example: "  agents overview shop",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.listPanesEarly(cmd.Context())
			if a.wantsJSON() {
				return a.printRows(cmd.Context(), args, all)
			}
			views, err := a.overview(cmd.Context(), args, all)
			if err != nil {
				return err
			}
			budgets, err := a.budgets(cmd.Context())
			if err != nil {
				return err
			}
			return a.print(&overviewLine{Threads: views, Budgets: budgets})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "with a slug, also list its archived threads")
	return cmd
}

func (a *app) overview(ctx context.Context, args []string, all bool) ([]*coordinator.View, error) {
	if len(args) == 1 {
		p, err := a.openProject(ctx, args[0])
		if err != nil {
			return nil, err
		}
		return p.Overview(ctx, all)
	}
	c, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	return c.Overview(ctx)
}

// printRows prints the JSON of an overviewLine, from threads that are each printed apart.
func (a *app) printRows(ctx context.Context, args []string, all bool) error {
	c, err := a.openWithOptionalSlug(ctx, args)
	if err != nil {
		return err
	}
	rows, err := c.PrintOverview(ctx, a.project, all, func(v *coordinator.View) ([]byte, error) {
		var row bytes.Buffer
		err := writeJSON(&row, v, "")
		return bytes.TrimSpace(row.Bytes()), err
	})
	if err != nil {
		return err
	}
	budgets, err := a.budgets(ctx)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return a.print(&overviewLine{Budgets: budgets})
	}

	// The line is printed with one null for its threads, and the rows then take the place of that.
	var frame bytes.Buffer
	if err := a.writeTo(&frame, &overviewLine{Threads: []*coordinator.View{nil}, Budgets: budgets}); err != nil {
		return err
	}
	const opening = `"threads":[`
	head, tail, _ := bytes.Cut(frame.Bytes(), []byte(opening+"null"))

	out := bufio.NewWriterSize(a.stdout, 64<<10)
	separator := string(head) + opening
	for _, row := range rows {
		_, _ = out.WriteString(separator) // Flush tells of any failure
		_, _ = out.Write(row)
		separator = ","
	}
	_, _ = out.Write(tail)
	return out.Flush()
}

type overviewLine struct {
	line
	Threads []*coordinator.View           `json:"threads,omitempty"`
	Budgets []coordinator.ProjectSpending `json:"budgets,omitempty"`
}

func (l *overviewLine) text(p *page) {
	p.board(l.Threads, l.Project == "")
	p.spending(l.Budgets)
	p.lessons(l.Threads...)
}
