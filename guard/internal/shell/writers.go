package shell

import (
	"strings"

	"agents/guard/internal/argv"
	"agents/guard/internal/call"
)

// writer is a program that changes files in a way that its arguments do not spell out.
type writer struct {
	names  string
	sub    string // the subcommands that write, if it has any
	group  string // a word that may stand before them: npm run build, go mod tidy
	valued string // flags that take a value
	when   string // flags of which it needs one to write
	unless string // flags with which it only reads
	into   string // flags that name what it writes; without these, its operands do
	skip   int    // operands that are not files
	first  bool   // it writes only its first operand
	here   bool   // with nothing named, it writes in its folder
}

var writers = [...]writer{
	{names: "touch", valued: "-d -r -t --date --reference"},
	{names: "mkdir mkfifo venv virtualenv", valued: "-m --mode --python --prompt"},
	{names: "truncate", valued: "-s -r --size --reference"},
	{names: "chown chgrp chattr", skip: 1},
	{names: "vi vim nvim nano ed ex emacs", valued: "-c -S -u", unless: "-R"},
	{names: "dos2unix unix2dos gzip gunzip bzip2 xz", unless: "-c -l -t --stdout"},
	{names: "curl", valued: "-o -H -d -X -u --output --output-dir", into: "-o --output --output-dir"},
	{names: "curl", valued: "-o -H -d -X -u --output-dir", when: "-O --remote-name", into: "--output-dir", here: true},
	{names: "wget", valued: "-O -P --output-document --directory-prefix", into: "-O -P --output-document --directory-prefix", unless: "--spider", here: true},
	{names: "mktemp", valued: "-p", into: "-p --tmpdir"},
	{names: "zip", first: true},
	{names: "sort gcc cc clang rustc pandoc", valued: "-o --output", into: "-o --output"},
	{names: "unzip", valued: "-d", into: "-d", unless: "-l -p -t -v", here: true},
	{names: "tar", valued: "-C -f --directory --file", when: "-x --extract", unless: "-O", into: "-C --directory", here: true},
	{names: "tar", valued: "-C -f --directory --file", when: "-c -r -u --create", into: "-f --file"},
	{names: "yq", when: "-i --inplace", skip: 1},
	{names: "sd", valued: "-f -n", unless: "-p --preview", skip: 2},
	{names: "gofmt goimports gofumpt shfmt prettier", valued: "--config -r", when: "-w --write"},
	{names: "eslint clang-format autopep8", valued: "-c --config", when: "-i --fix --in-place", here: true},
	{names: "black isort rustfmt", valued: "-l --config", unless: "--check --diff"},
	{names: "ruff", sub: "format", valued: "--config", unless: "--check --diff", here: true},
	{names: "ruff", sub: "check", valued: "--config", when: "--fix", here: true},
	{names: "npm pnpm yarn bun", group: "run", sub: "install i ci add remove uninstall update build clean format", valued: "-C --prefix --cwd --dir",
		into: "-C --prefix --cwd --dir", unless: "-g --global --dry-run", here: true},
	{names: "cargo", sub: "fmt add remove update fix build clean", valued: "--manifest-path", into: "--manifest-path", unless: "--check", here: true},
	{names: "make gmake", sub: "all build install clean fmt format generate", valued: "-C -f --directory", into: "-C --directory", unless: "-n --dry-run", here: true},
	{names: "uv poetry pdm bundle composer", sub: "add remove sync lock install update require", valued: "-C --directory", into: "-C --directory", unless: "--dry-run --check", here: true},
	{names: "pip pip3", sub: "install download", valued: "-t -d --target", into: "-t -d --target"},
	{names: "go", group: "mod", sub: "fmt get generate tidy edit init vendor", valued: "-C", into: "-C", here: true},
}

func (r *reader) listed(name string, args []string, s *scope) {
	if name == "tar" && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		args = append([]string{"-" + args[0]}, args[1:]...)
	}
	if argv.In(name, "pnpm yarn bun") && len(args) > 0 && argv.In(args[0], "prettier eslint") {
		name, args = args[0], args[1:]
	}
	r.outputs(name, args, s)
	for i := range writers {
		w := &writers[i]
		if !argv.In(name, w.names) {
			continue
		}
		a := argv.Parse(args, w.valued)
		if w.sub != "" && a.Operand(0) == w.group {
			a.Operands = a.From(1)
		}
		if w.sub != "" && !argv.In(a.Operand(0), w.sub) || w.when != "" && !a.Has(w.when) || a.Has(w.unless) {
			continue
		}
		files := a.From(w.skip)
		switch {
		case w.into != "":
			files = a.Values(w.into)
		case w.sub != "":
			files = a.From(1)
		case w.first:
			files = []string{a.Operand(0)}
		}
		if len(files) == 0 && w.here {
			files = []string{"."}
		}
		r.each(s, call.Change{Op: call.Modify}, files...)
	}
}

// outputs records the paths that any program is given by the usual flags for its output.
// A value with no slash is left out: it is as often the name of a format.
func (r *reader) outputs(name string, args []string, s *scope) {
	const flags = "-o -out --out --output --outfile --out-file --output-file --outdir --outDir --out-dir --output-dir --output-path " +
		"--target-dir --dest --destination --junitxml -coverprofile -cpuprofile -memprofile"
	if argv.In(name, "echo printf test [ grep egrep fgrep zgrep rg ag fd ls lsof nm od strings ssh mount unzip tar zip agents") {
		return // these print their arguments, or their -o is no output
	}
	for i, arg := range args {
		flag, value, attached := strings.Cut(arg, "=")
		if !attached && i+1 < len(args) {
			value = args[i+1]
		}
		if strings.HasPrefix(flag, "-") && argv.In(flag, flags) && strings.Contains(value, "/") {
			r.each(s, call.Change{Op: call.Modify}, value)
		}
	}
}
