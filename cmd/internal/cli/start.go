package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"agents/coordinator"
	"agents/threads"
)

func (a *app) initVerb() *cobra.Command {
	var f coordinator.Founding
	var detach bool
	cmd := &cobra.Command{
		Use:     "init [<slug>] --goal TEXT",
		Short:   "Make a project, with you as its lead",
		Example: `  agents init shop --goal "Rate-limit the shop" --done-means "The load test passes"`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 0 {
				if args = []string{string(coordinator.SlugHere())}; args[0] == "" {
					return usage(cmd, "name the project: this folder is not in a repository")
				}
			}
			if f.Slug, err = a.parseSlug(args[0]); err != nil {
				return err
			}
			c, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			found := c.Init
			if detach {
				found = c.InitDetached
			}
			p, result, err := found(cmd.Context(), f)
			if err != nil {
				return err
			}
			return a.print(&initLine{line: a.lineOf(result).line, Settings: p.Settings(), Lead: result.Thread})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Goal, "goal", "", "what the project is for; every worker is told")
	flags.StringVar(&f.DoneMeans, "done-means", "", "how to tell that the goal is met")
	flags.StringArrayVar(&f.Repos, "repo", nil, "a repository of the project; may be repeated (default: this one)")
	flags.StringVar(&f.Base, "base", "", "the branch that threads start from and land on (default: the current one)")
	flags.StringVar(&f.Engine, "engine", "", "the threads' engine (default: the first installed)")
	flags.IntVar(&f.MaxParallel, "max-parallel", 4, "how many threads may work at once")
	flags.StringVar(&f.Land, "land", "", "how branches land: local, push or pr (default: local)")
	flags.BoolVar(&f.Unattended, "unattended", false, "allow threads that skip permission prompts")
	flags.BoolVar(&detach, "detach", false, "open a lead agent in tmux, instead of leading it yourself")
	_ = cmd.MarkFlagRequired("goal")
	return cmd
}

type initLine struct {
	line
	coordinator.Settings
	Lead *coordinator.View `json:"lead,omitempty"`
}

func (l *initLine) text(p *page) {
	p.linef("%s: engine %s, %d at a time, landing %s", l.Project, l.Engine, l.MaxParallel, l.Land)
	for _, repo := range l.Repos {
		p.linef("  %s, from %s", repo.Path, repo.Base)
	}
	if l.Lead != nil {
		p.linef("its lead, %s, is in tmux session %s", l.Lead.Engine, l.Lead.Session)
	}
}

func (a *app) proposeVerb() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "propose [<slug>] [FILE|-]",
		Short: "Record threads, from JSON or YAML; nothing runs yet",
		Example: `  agents propose shop <<'EOF'
  - id: api
    brief: Rate-limit the API to 100 calls a minute.
    owns: [api/**]
    test_command: go test ./api/...
  EOF`,
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			args, file := a.cutFile(cmd.Context(), args)
			p, _, err := a.locate(cmd, args, 0, 0)
			if err != nil {
				return err
			}
			if file == "" && isTerminal(a.stdin) {
				return usage(cmd, "there is no proposal: name its file, or pipe it in")
			}
			source, err := a.readFile(cmp.Or(file, "-"), threads.MaxProposal, "the proposal")
			if err != nil {
				return err
			}
			specs, err := threads.ParseProposal(source)
			if err != nil {
				return err
			}
			proposal, err := p.Propose(cmd.Context(), specs, replace)
			if err != nil {
				return err
			}
			return a.print(&proposeLine{line: a.lineOf(proposal.Result).line, Threads: proposal.Threads, Warnings: proposal.Warnings})
		},
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "rewrite threads of the same id that are still only proposed")
	return cmd
}

type proposeLine struct {
	line
	Threads  []*coordinator.View `json:"threads"`
	Warnings []string            `json:"warnings,omitempty"`
}

func (l *proposeLine) text(p *page) {
	p.board(l.Threads, false)
	for _, warning := range l.Warnings {
		p.linef("warning: %s", warning)
	}
}

func (a *app) goVerb() *cobra.Command {
	var options coordinator.GoOptions
	cmd := &cobra.Command{
		Use:     "go <slug> <id>...",
		Short:   "Open threads, each in its own worktree and tmux session",
		Example: "  agents go shop api web",
	}
	cmd.Flags().BoolVar(&options.Unattended, "unattended", false, "allow threads that were proposed to skip permission prompts")
	cmd.Flags().BoolVar(&options.Fresh, "fresh", false, "reopen with a new conversation, told what was done so far")
	cmd.Flags().StringVar(&options.Engine, "engine", "", "open with this engine instead")
	return a.onProject(cmd, 1, many, func(ctx context.Context, p *coordinator.Project, ids []threads.ID) error {
		lines := tally{app: a}
		return lines.done(p.Go(ctx, ids, options, lines.result))
	})
}

func (a *app) resumeVerb() *cobra.Command {
	var options coordinator.ResumeOptions
	cmd := &cobra.Command{
		Use:     "resume <slug>",
		Short:   "Become a project's lead, and print its context",
		Example: "  agents resume shop --reopen",
	}
	cmd.Flags().BoolVar(&options.Takeover, "takeover", false, "take the project from a lead that still runs")
	cmd.Flags().BoolVar(&options.Reopen, "reopen", false, "reopen orphaned threads and the runner")
	confirmFlag(cmd, &options.Confirm)
	return a.onProject(cmd, 0, 0, func(ctx context.Context, p *coordinator.Project, _ []threads.ID) error {
		result, err := p.Resume(ctx, options)
		if err != nil {
			return err
		}
		return a.printContext(ctx, p, result)
	})
}

func confirmFlag(cmd *cobra.Command, words *string) {
	cmd.Flags().StringVar(words, "confirm", "", "the user's own words of consent, kept in the receipt")
}
