package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agents/cmd/internal/top"
	"agents/internal/fault"
	"agents/internal/text"
)

const about = `agents splits a goal into threads: worker agents, each in its own git worktree and tmux session.
It knows their true state, brings you their questions, and lands their branches.

A <slug> names a project. Inside its repository, or one of its worktrees, it may be left out.`

const firstSteps = `  agents new "fix the login bug"   start a worker in this repository
  agents top                       watch workers, answer them, land their work
  agents setup claude              teach a coding agent to lead them for you`

// Root returns the whole tree of verbs, for making man pages and completion scripts.
func Root() *cobra.Command {
	root := new(app).root()
	addBuiltIns(root)
	return root
}

// addBuiltIns adds cobra's own verbs now, so that they can be given examples and errors like the rest.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Use, help.Short, help.Long, help.Example = "help [<verb>]", "Explain a verb", "", "  agents help go"
	help.Args = func(_ *cobra.Command, args []string) error {
		if cmd, rest, _ := root.Find(args); cmd.HasSubCommands() {
			return noSuchVerb(cmd, rest)
		}
		return nil
	}
	completion, _, _ := root.Find([]string{"completion"})
	completion.Short, completion.Long = "Print a shell's completion script, which knows slugs and ids", ""
	completion.Args, completion.RunE = noSuchVerb, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	for _, shell := range completion.Commands() {
		shell.Example = "  " + map[string]string{
			"bash": "source <(agents completion bash)", "zsh": "source <(agents completion zsh)", "fish": "agents completion fish | source",
			"powershell": "agents completion powershell | Out-String | Invoke-Expression",
		}[shell.Name()]
		shell.Args = explainArgs(shell.Args)
		shell.Short, shell.Long = "Print the completion script for "+shell.Name(), ""
	}
}

// fitHelp folds the help to the terminal's width.
func fitHelp(root *cobra.Command) {
	write := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		out, help := cmd.OutOrStdout(), new(strings.Builder)
		cmd.SetOut(help)
		write(cmd, args)
		cmd.SetOut(out)
		p := pageFor(out)
		p.help(help.String(), cmd.Example)
		_, _ = out.Write(p.bytes())
	})
}

// help folds each line within its last column. Examples stay whole, so that they can be copied.
func (p *page) help(help, examples string) {
	const narrowest = 20
	for line := range strings.SplitSeq(strings.TrimSuffix(help, "\n"), "\n") {
		column := 0
		if gap := strings.LastIndex(line, "  "); gap >= 0 {
			column = gap + len("  ")
		}
		if p.width-column < narrowest || strings.Contains(examples, line) {
			p.linef("%s", line)
			continue
		}
		p.linef("%s%s", line[:column], strings.Join(top.Wrap(line[column:], p.width-column), "\n"+strings.Repeat(" ", column)))
	}
}

func verbsOf(cmd *cobra.Command) (names []string) {
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	return names
}

// noSuchVerb is the check on the arguments of a command that only holds others.
func noSuchVerb(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	names := verbsOf(cmd)
	// What the same thing is called in other programs.
	meant := map[string]string{
		"ls": "overview", "list": "overview", "ps": "overview", "kill": "stop", "start": "go", "run": "new", "add": "new", "create": "new",
		"merge": "follow", "land": "follow", "rm": "archive", "remove": "archive", "delete": "archive", "watch": "top", "approve": "answer",
	}[args[0]]
	if !slices.Contains(names, meant) {
		meant = args[0]
	}
	return fault.New(fault.Usage, "%s has no verb %q", cmd.CommandPath(), args[0]).WithFix("%s", text.Suggest(meant, names))
}
