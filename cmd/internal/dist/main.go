// Command dist writes the man pages and completion scripts under a prefix, as a package lays them out.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agents/cmd/internal/cli"
	"agents/internal/build"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: dist PREFIX")
	}
	root := cli.Root()
	var bash, zsh, fish bytes.Buffer
	err := errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true))
	files := map[string]string{
		"bash-completion/completions/agents":    bash.String(),
		"zsh/site-functions/_agents":            zsh.String(),
		"fish/vendor_completions.d/agents.fish": fish.String(),
	}
	for _, cmd := range append(verbs(root), root) {
		files["man/man1/"+pageName(cmd)+".1"] = manPage(cmd)
	}
	for name, content := range files {
		path := filepath.Join(os.Args[1], "share", name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// verbs returns every command under cmd that the help lists.
func verbs(cmd *cobra.Command) (all []*cobra.Command) {
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			all = append(append(all, sub), verbs(sub)...)
		}
	}
	return all
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// manPage is written here because cobra's goes through Markdown, which takes <slug> for a tag and drops it.
func manPage(cmd *cobra.Command) string {
	var page strings.Builder
	add := func(format string, texts ...any) {
		for i, s := range texts {
			texts[i] = roff(fmt.Sprint(s))
		}
		fmt.Fprintf(&page, format+"\n", texts...)
	}
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"agents %s\" \"agents manual\"\n.nh\n.ad l\n", strings.ToUpper(pageName(cmd)), build.Version)
	add(".SH NAME\n%s \\- %s", pageName(cmd), cmd.Short)
	add(".SH SYNOPSIS\n\\fB%s\\fR", cmd.UseLine())
	if cmd.Long != "" {
		add(".SH DESCRIPTION\n%s", cmd.Long)
	}
	listed := func(heading, group string) {
		add(".SH %s", strings.ToUpper(strings.TrimSuffix(heading, ":")))
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() && sub.GroupID == group {
				add(".TP\n\\fB%s\\fR(1)\n%s", pageName(sub), sub.Short)
			}
		}
	}
	for _, group := range cmd.Groups() {
		listed(group.Title, group.ID)
	}
	if cmd.HasSubCommands() && len(cmd.Groups()) == 0 {
		listed("Verbs", "")
	}
	add(".SH OPTIONS")
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(f *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(f)
			name := "--" + f.Name
			if f.Shorthand != "" {
				name = "-" + f.Shorthand + ", " + name
			}
			if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
				usage += " (default: " + f.DefValue + ")"
			}
			if !f.Hidden {
				add(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", name, value, usage)
			}
		})
	}
	if cmd.Example != "" {
		add(".SH EXAMPLES\n.nf\n%s\n.fi", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:])
	}
	if cmd.HasParent() {
		add(".SH SEE ALSO\n\\fB%s\\fR(1)", pageName(cmd.Parent()))
		return page.String()
	}
	for _, section := range [][]string{
		{"EXIT STATUS", "0", "Done.", "2", "A wrong call or input.", "3", "Refused.", "4", "Something needed is missing or out of reach.",
			"5", "It needs the user's word.", "6", "Some of several threads failed, or a wait timed out.", "7", "A fault of agents or of the machine."},
		{"ENVIRONMENT", "AGENTS_HOME", "Holds the state and config.toml, in place of ~/.local/state/agents and ~/.config/agents.",
			"AGENTS_TMUX_SOCKET", "The tmux server to use.", "AGENTS_OUTPUT", "json or text.", "NO_COLOR", "Turns colour off."},
	} {
		add(".SH %s", section[0])
		for i := 1; i < len(section); i += 2 {
			add(".TP\n\\fB%s\\fR\n%s", section[i], section[i+1])
		}
	}
	add(".SH SEE ALSO\n\\fBtmux\\fR(1), \\fBgit\\-worktree\\fR(1), and the manual in share/doc/agents")
	return page.String()
}

// roff escapes text, so that a command copied from the page is the one that was written.
func roff(s string) string {
	s = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "…", "...").Replace(s)
	return strings.ReplaceAll("\n"+s, "\n.", "\n\\&.")[1:]
}
