package shell

import (
	"cmp"
	"slices"
	"strings"

	"agents/guard/internal/argv"
	"agents/guard/internal/call"
	"agents/guard/internal/lex"
)

// interpreter reads a program given inline to Python, Node, Ruby, Perl or PHP.
func (r *reader) interpreter(name string, args []string, s *scope, in string) {
	lang, inline, valued := lex.Script, "-e -E", " -i? -I -M -r"
	switch strings.TrimRight(name, "0123456789.") {
	case "python", "py":
		lang, inline, valued = lex.Python, "-c", " -m -W -X"
	case "node", "nodejs", "bun", "tsx":
		lang, inline, valued = lex.JavaScript, "-e -p --eval --print", " -r --require --input-type"
	case "php":
		inline, valued = "-r", ""
	case "ruby", "perl":
	default:
		return
	}
	a := argv.Leading(args, inline+valued)
	code := strings.Join(a.Values(inline), "\n")
	switch {
	case lang == lex.Script && a.Has("-i"):
		edits := []call.Edit{{New: printedBy(lex.Split(code, lang))}}
		if at := strings.Index(code, "s/"); at >= 0 || strings.HasPrefix(code, "s") {
			edits = sedEdits(code[max(at, 0):])
		}
		r.each(s, call.Change{Op: call.Modify, Edits: edits}, a.Operands...)
	case lang == lex.Python && code == "" && a.Has("-m") && slices.Contains(args, "-m"):
		r.run(args[slices.Index(args, "-m")+1:], s, stream{in: in})
	case code == "" && !a.Has("-m") && (a.Operand(0) == "" || a.Operand(0) == "-"):
		code = in
	case code == "":
		code, _ = r.wrote(r.path(s, a.Operand(0)))
	}
	p := program{reader: r, scope: s.child(), Tokens: lex.Split(r.afford(code), lang), vars: map[string]string{}, lists: map[string][]string{},
		spawns: strings.Contains(code, "subprocess") || strings.Contains(code, "child_process")}
	p.read()
}

// program follows the strings of a short script into the calls that write, delete and run.
type program struct {
	*reader
	lex.Tokens
	scope  *scope
	vars   map[string]string
	lists  map[string][]string
	spawns bool   // it may call run or exec by their bare names
	opened string // the file that a bare write goes to
}

func (p *program) read() {
	for i, t := range p.Tokens {
		switch {
		case t.Kind != lex.Word:
		case p.Is(i+1, "=") && p.Is(i+2, "["):
			p.lists[t.Text] = p.arguments(i+2, 0)
		case p.Is(i-1, "for") && p.Is(i+1, "in") && p.Is(i+2, "["):
			p.vars[t.Text] = strings.Join(p.arguments(i+2, 0), "\n")
		case p.Is(i+1, "=") && !p.Is(i+2, "=") && !p.Is(i-1, ",") && !p.Is(i-1, "("):
			p.vars[t.Text], _ = p.value(i+2, 0)
		case p.Is(i+1, "(") || p.At(i+1).Kind == lex.String:
			p.invoke(i)
		}
	}
}

func (p *program) invoke(i int) {
	var args []string
	arg := func(n int) string {
		if args == nil {
			args = p.arguments(i+1, 0)
		}
		if n >= len(args) {
			return ""
		}
		return args[n]
	}
	write := func(op call.Op, file, text string) { p.each(p.scope, call.Change{Op: op, Text: text}, file) }
	owner := ""
	if p.Is(i-1, ".") {
		owner = p.At(i - 2).Text
	}
	switch name := p.At(i).Text; {
	case argv.In(name, "open fopen openSync createWriteStream"):
		file, mode := arg(0), arg(1)
		switch {
		case name == "createWriteStream":
			mode = "w"
		case strings.HasPrefix(mode, ">"): // Perl: open(F, ">", path)
			file, mode = cmp.Or(strings.TrimLeft(mode, "> "), arg(2)), "w"
		case owner == ")" || p.vars[owner] != "" && call.Known(p.vars[owner]):
			file, mode = p.receiver(i), arg(0)
		}
		if len(mode) <= 3 && strings.ContainsAny(mode, "wax+") {
			p.opened = file
			write(call.Modify, file, "")
		}
	case argv.In(name, "writeFileSync writeFile writeTextFileSync file_put_contents") || name == "write" && argv.In(owner, "File IO Bun"):
		write(call.Write, arg(0), arg(1))
	case argv.In(name, "appendFileSync appendFile"):
		write(call.Append, arg(0), arg(1))
	case argv.In(name, "write_text write_bytes"):
		write(call.Write, p.receiver(i), arg(0))
	case argv.In(name, "write writelines puts") && owner != "" && !argv.In(owner, "stdout stderr"):
		write(call.Append, p.opened, arg(0))
	case argv.In(name, "to_csv to_json to_parquet to_excel savefig"):
		write(call.Modify, arg(0), "")
	case argv.In(name, "rmtree rm_rf rm_r remove_tree rmSync rmdirSync") || name == "rm" && argv.In(owner, "fs fsp promises"):
		p.each(p.scope, call.Change{Op: call.Delete, Link: true, Tree: !argv.In(name, "rm rmSync") || arg(1) != ""}, arg(0))
	case argv.In(name, "unlink unlinkSync") || argv.In(name, "remove delete rm") && argv.In(owner, "os File FileUtils fs"):
		p.each(p.scope, call.Change{Op: call.Delete, Link: true}, cmp.Or(arg(0), p.receiver(i)))
	case argv.In(name, "makedirs mkdir mkdirSync touch"):
		write(call.Modify, cmp.Or(p.receiver(i), arg(0)), "")
	case name == "renameSync" || argv.In(name, "rename replace move mv") && argv.In(owner, "os shutil File FileUtils fs"):
		p.transfer("mv", []string{"--", arg(0), arg(1)}, p.scope, "")
	case argv.In(name, "copyFileSync cpSync") || argv.In(name, "copy copy2 copyfile copytree cp") && argv.In(owner, "shutil FileUtils"):
		p.transfer("cp", []string{"--", arg(0), arg(1)}, p.scope, "")
	case name == "chdir":
		p.scope.chdir(p.path(p.scope, arg(0)))
	case argv.In(name, "system popen execSync execFileSync spawnSync shell_exec") || argv.In(owner, "subprocess child_process") ||
		p.spawns && (owner == "" || p.Is(i-5, "require")) && argv.In(name, "run call check_call check_output Popen exec execFile spawn"):
		s := p.scope.child()
		for at, end := i, p.closer(i+1); at < end; at++ {
			if p.Is(at, "cwd") {
				dir, _ := p.value(at+2, 0)
				s.chdir(p.path(s, dir))
			}
		}
		if first := arg(0); strings.Contains(first, " ") && !p.Is(i+2, "[") {
			p.script(first, s, stream{})
		} else {
			p.run(args, s, stream{})
		}
	}
}
