package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agents/guard/internal/argv"
	"agents/guard/internal/call"
	"agents/guard/internal/disk"
)

// wrapper is a program that runs the rest of its arguments as a command.
type wrapper struct {
	names   string
	sub     string // the subcommands that do so, if it has any
	valued  string // flags that take a value
	skip    int    // operands before the command
	chdir   string // flags that name the command's folder
	script  string // flags whose value is shell source
	queries string // flags with which it runs nothing
	after   string // the command follows the first of these words, whatever comes before
	joins   string // if set, its operands are shell source, with this between them
}

var wrappers = [...]wrapper{
	{names: "sudo doas pkexec", valued: "-u -g -h -p -C -D -R -T -U --user --group --chdir --prompt", chdir: "-D --chdir", queries: "-l --list"},
	{names: "env", valued: "-u -C -S -P --unset --chdir --split-string", chdir: "-C --chdir", script: "-S --split-string"},
	{names: "command", queries: "-v -V"},
	{names: "builtin nohup setsid chronic unbuffer busybox noglob nocorrect cross-env valgrind unshare arch"},
	{names: "entr", joins: " "},
	{names: "exec", valued: "-a"},
	{names: "time", valued: "-f -o --format --output"},
	{names: "nice ionice", valued: "-n -c --adjustment --class --classdata"},
	{names: "stdbuf", valued: "-i -o -e"},
	{names: "caffeinate", valued: "-t -w"},
	{names: "strace ltrace", valued: "-o -e -p -s"},
	{names: "timeout gtimeout", valued: "-s -k --signal --kill-after", skip: 1},
	{names: "taskset chrt", skip: 1},
	{names: "flock", valued: "-w -E -c --timeout --command", skip: 1, script: "-c --command"},
	{names: "su runuser script", valued: "-c -u -s --command", skip: 1, script: "-c --command"},
	{names: "npx bunx pnpx uvx", valued: "-p -c --package --call --from", script: "-c --call"},
	{names: "uv poetry pipenv pdm hatch pixi devbox", sub: "run", valued: "-p --with --python --directory", chdir: "--directory"},
	{names: "bundle npm pnpm yarn asdf rbenv pyenv", sub: "exec dlx", valued: "-p --package"},
	{names: "direnv", sub: "exec", skip: 1},
	{names: "ssh-agent xvfb-run screen dotenv systemd-run", valued: "-e -f -S -t -p -u"},
	{names: "doppler op infisical dotenvx aws-vault mise", sub: "run exec x", after: "--"},
	{names: "conda mamba micromamba", sub: "run", valued: "-n -p --name --prefix --cwd", chdir: "--cwd"},
	{names: "nix", sub: "develop shell", after: "-c --command"},
	{names: "nix-shell", after: "--run --command", joins: " "},
	{names: "watch", valued: "-n --interval", joins: " "},
	{names: "concurrently hyperfine", valued: "-n -r -w -p --names --runs --warmup --prepare --setup --cleanup", script: "-p --prepare --setup --cleanup", joins: "\n"},
}

// run reads one command and returns what it prints.
func (r *reader) run(args []string, s *scope, std stream) string {
	defer r.leave()
	if !r.enter() || len(args) == 0 {
		return ""
	}
	name, args := programName(args[0]), args[1:]
	for _, w := range &wrappers {
		if argv.In(name, w.names) && (w.sub == "" || len(args) > 0 && argv.In(args[0], w.sub)) {
			return r.unwrap(name, w, args, s, std)
		}
	}
	switch name {
	case "cd", "pushd", "popd":
		r.cd(name, argv.Parse(args, "").Operand(0), s)
		return ""
	case "unset":
		for _, variable := range args {
			s.set(variable, "")
		}
		return ""
	case "set":
		if a := argv.Leading(args, "-o"); a.Dashes == 0 {
			s.set("@", a.Operands...)
		}
		return ""
	case "shift":
		rest := r.lookup("@", s)
		s.set("@", rest[min(1, len(rest)):]...)
		return ""
	case "read":
		first, _, _ := strings.Cut(std.in, "\n")
		for _, variable := range argv.Parse(args, "-d -n -p -t -u").Operands {
			s.set(variable, cmp.Or(first, call.Unknown))
			first = ""
		}
		return ""
	case "eval":
		return r.script(strings.Join(args, " "), s, std)
	case "trap":
		r.script(argv.Leading(args, "").Operand(0), s.child(), stream{})
		return ""
	case "tmux":
		r.tmux(argv.Leading(args, "-L -S -f").Operands, s.child())
	case "xargs", "parallel":
		return r.xargs(args, s, std)
	case "sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "source", ".":
		if printed, ok := r.subshell(name, args, s, std); ok {
			return printed
		}
	case "pwsh", "powershell":
		if i := slices.IndexFunc(args, func(a string) bool { return argv.In(strings.ToLower(a), "-c -command") }); i >= 0 {
			r.powershell(r.afford(strings.Join(args[i+1:], " ")), s.child())
			return call.Unknown
		}
	}
	c := call.Command{Name: name, Args: args, Dir: s.dir, Env: s.env}
	if rest, ok := strings.CutPrefix(name, "git-"); ok {
		c.Name, c.Args = "git", append([]string{rest}, args...)
	}
	r.call.Commands = append(r.call.Commands, c)
	switch c.Name {
	case "git":
		return r.git(c, s, std)
	case "find":
		return r.find(args, s)
	}
	r.files(name, args, s, std.in)
	r.interpreter(name, args, s, std.in)
	if !std.wanted {
		return ""
	}
	return r.output(name, args, s, std.in)
}

// programName names a command without its folder, its version or ".exe".
func programName(word string) string {
	name, _, _ := strings.Cut(strings.TrimSuffix(path.Base(word), ".exe"), "@")
	return name
}

func (r *reader) unwrap(name string, w wrapper, args []string, s *scope, std stream) string {
	if w.sub != "" {
		args = args[1:]
	}
	if i := slices.IndexFunc(args, func(arg string) bool { return argv.In(arg, w.after) }); i >= 0 {
		args = args[i+1:]
	}
	a := argv.Leading(args, w.valued)
	if a.Has(w.queries) {
		return a.Operand(0)
	}
	if name != "command" && name != "builtin" {
		s = s.child()
	}
	if dir := a.Value(w.chdir); dir != "" {
		s.chdir(r.path(s, dir))
	}
	if name == "env" {
		for _, variable := range a.Values("-u --unset") {
			s.set(variable, "")
		}
	}
	rest := argv.Leading(a.From(w.skip), w.valued)
	if src := cmp.Or(a.Value(w.script), rest.Value(w.script)); src != "" || w.joins != "" {
		return r.script(strings.Join(append([]string{src}, rest.Operands...), cmp.Or(w.joins, " ")), s, std)
	}
	args = rest.Operands
	for len(args) > 0 && (args[0] == "-" || strings.Contains(args[0], "=")) {
		variable, value, _ := strings.Cut(args[0], "=")
		s.set(variable, value)
		args = args[1:]
	}
	return r.run(args, s, std)
}

// tmux reads the command that a new session, window or pane starts with.
func (r *reader) tmux(args []string, s *scope) {
	if len(args) == 0 || !argv.In(args[0], "new new-session neww new-window splitw split-window run run-shell") {
		return
	}
	a := argv.Leading(args[1:], "-c -e -F -l -n -p -s -t -x -y")
	if s.chdir(r.path(s, cmp.Or(a.Value("-c"), "."))); len(a.Operands) == 1 {
		r.script(a.Operand(0), s, stream{})
	} else {
		r.run(a.Operands, s, stream{})
	}
}

func (r *reader) cd(name, to string, s *scope) {
	switch {
	case name == "popd" && len(s.pushed) > 0:
		to, s.pushed = s.pushed[len(s.pushed)-1], s.pushed[:len(s.pushed)-1]
	case name == "popd" || to == "-":
		to = cmp.Or(s.oldDir, call.Unknown)
	case to == "":
		to = r.Home
	case name == "pushd":
		s.pushed = append(s.pushed, s.dir)
	}
	if to = disk.Join(s.dir, to); strings.HasPrefix(to, "/") {
		to = path.Clean(to) // cd takes ".." by name, not through links
	}
	s.chdir(to)
}

// subshell reads the source that a shell is given, unless that is a file which this command line did not write.
func (r *reader) subshell(name string, args []string, s *scope, std stream) (string, bool) {
	a := argv.Leading(args, "-o -O --rcfile --init-file")
	if name != "source" && name != "." {
		s = s.child()
	}
	src, known := r.written[r.path(s, a.Operand(0))]
	switch {
	case a.Has("-n"):
		return "", true
	case a.Has("-c"):
		s.set("0", cmp.Or(a.Operand(1), name))
		s.set("@", a.From(2)...)
		return r.script(a.Operand(0), s, std), true
	case len(a.Operands) == 0 || a.Has("-s") || argv.In(a.Operand(0), "- /dev/stdin"):
		if src, known = std.in, std.in != call.Unknown; a.Has("-s") {
			s.set("@", a.Operands...)
		}
	case known:
		s.set("@", a.From(1)...)
	}
	if !known {
		return "", false
	}
	return r.script(src, s, stream{call.Unknown, std.wanted}), true
}

func (r *reader) xargs(args []string, s *scope, std stream) string {
	a := argv.Leading(args, "-I -J -L -n -P -s -d -E -a -j -i? -l? -e? --max-args --max-procs --delimiter --arg-file --jobs")
	command, items := a.Operands, strings.Fields(cmp.Or(std.in, call.Unknown))
	if i := slices.Index(command, ":::"); i >= 0 {
		command, items = command[:i], command[i+1:]
	}
	if len(command) > 0 && strings.Contains(command[0], " ") { // parallel takes shell source
		command = []string{"sh", "-c", strings.Join(command, " ")}
	}
	mark := cmp.Or(a.Value("-I -J -i --replace"), "{}")
	if !slices.ContainsFunc(command, func(arg string) bool { return strings.Contains(arg, mark) }) {
		r.afford(std.in)
		return r.run(slices.Concat(command, items), s.child(), stream{wanted: std.wanted})
	}
	for _, item := range items {
		r.again(func() { r.run(r.fill(command, mark, item), s.child(), stream{}) })
	}
	return call.Unknown
}

// fill puts item for each mark in a command.
func (r *reader) fill(command []string, mark, item string) []string {
	filled := make([]string, len(command))
	for i, arg := range command {
		if r.expanded += 16 + len(arg) + len(item)*strings.Count(arg, mark); r.expanded > maxExpansion {
			return nil
		}
		filled[i] = strings.ReplaceAll(arg, mark, item)
	}
	return filled
}

// find stands for what it finds by a glob, or by Unknown where its tests are more than a glob can say.
func (r *reader) find(args []string, s *scope) string {
	for len(args) > 0 && argv.In(args[0], "-H -L -P -E") {
		args = args[1:]
	}
	n := slices.IndexFunc(append(slices.Clip(args), "-"), func(a string) bool { return strings.HasPrefix(a, "-") || a == "(" || a == "!" })
	starts, found := args[:n], "*"
	if n == 0 {
		starts = []string{"."}
	}
	var commands [][]string
	for i := n; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-delete":
			commands = append(commands, []string{"rm", "-r", "{}"})
		case argv.In(arg, "-exec -execdir -ok -okdir"):
			length := slices.IndexFunc(args[i:], func(a string) bool { return a == ";" || a == "+" })
			if length < 0 {
				length = len(args) - i
			}
			commands, i = append(commands, args[i+1:i+length]), i+length
		case argv.In(arg, "-name -iname") && found == "*" && i+1 < len(args):
			found, i = "**/"+args[i+1], i+1
		case argv.In(arg, "-type -mindepth -maxdepth"):
			i++
		case !argv.In(arg, "-print -print0 -depth -xdev -prune"):
			found = call.Unknown
		}
	}
	var out strings.Builder
	for _, start := range starts {
		item := r.afford(strings.TrimSuffix(start, "/") + "/" + found)
		out.WriteString(item + "\n")
		for _, command := range commands {
			r.again(func() { r.run(r.fill(command, "{}", item), s.child(), stream{}) })
		}
	}
	return out.String()
}
