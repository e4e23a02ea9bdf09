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
		var edits []call.Edit
		if at := strings.Index(code, "s/"); at >= 0 || strings.HasPrefix(code, "s") {
			edits = sedEdits(code[max(at, 0):])
		}
		r.each(s, call.Change{Op: call.Modify, Edits: edits}, a.Operands...)
	case lang == lex.Python && code == "" && a.Has("-m") && slices.Contains(args, "-m"):
		r.run(args[slices.Index(args, "-m")+1:], s, stream{in: in})
	case code == "" && !a.Has("-m") && (a.Operand(0) == "" || a.Operand(0) == "-"):
		code = in
	case code == "":
		code = r.written[r.path(s, a.Operand(0))]
	}
	(&program{reader: r, scope: s.child(), Tokens: lex.Split(r.afford(code), lang), vars: map[string]string{}}).read()
}

// program follows the strings of a short script into the calls that write, delete and run.
type program struct {
	*reader
	lex.Tokens
	scope  *scope
	vars   map[string]string
	opened string // the file that a bare write goes to
}

// span bounds the tokens of one expression.
const span = 200

func (p *program) read() {
	for i, t := range p.Tokens {
		switch {
		case t.Kind != lex.Word:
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
	case argv.In(name, "rmtree rm_rf rm_r remove_tree rmSync rmdirSync"):
		p.each(p.scope, call.Change{Op: call.Delete, Link: true, Tree: name != "rmSync" || arg(1) != ""}, arg(0))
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
	case argv.In(name, "system popen execSync execFileSync spawnSync shell_exec") || argv.In(owner, "subprocess child_process"):
		if first := arg(0); strings.Contains(first, " ") && !p.Is(i+2, "[") {
			p.script(first, p.scope.child(), stream{})
		} else {
			p.run(args, p.scope.child(), stream{})
		}
	}
}

// receiver returns the path that a method at i is called on: Path("x").m or p.m.
func (p *program) receiver(i int) string {
	if !p.Is(i-1, ".") {
		return ""
	}
	if !p.Is(i-2, ")") {
		return p.vars[p.At(i-2).Text]
	}
	depth := 0
	for at := i - 2; at > max(i-span, -1); at-- {
		if p.Is(at, ")") {
			depth++
		} else if p.Is(at, "(") {
			if depth--; depth == 0 && !p.Is(at-1, "require") {
				value, _ := p.value(at+1, 0)
				return value
			} else if depth == 0 {
				break
			}
		}
	}
	return ""
}

// arguments returns the values in the parentheses at i, with lists flattened.
func (p *program) arguments(i, depth int) []string {
	args := []string{}
	if p.Is(i, "(") {
		i++
	}
	for limit := i + span; i < limit && !p.Is(i, ")"); i++ {
		if p.Is(i+1, "=") { // a keyword argument
			i += 2
		}
		if p.Is(i, "[") {
			i++
		}
		var value string
		value, i = p.value(i, depth)
		if args = append(args, value); p.Is(i, "]") {
			i++
		}
		if !p.Is(i, ",") {
			break
		}
	}
	return args
}

// value returns the string that the expression at i makes, and the index after it.
func (p *program) value(i, depth int) (string, int) {
	var out strings.Builder
	for start := i; i < min(start+span, len(p.Tokens)); i++ {
		switch t := p.At(i); {
		case i > start && t.First && t.Kind != lex.String, t.Kind == lex.Punct && strings.ContainsAny(t.Text, ",;)]}"):
			return out.String(), i
		case t.Kind == lex.String:
			out.WriteString(escapes(p.afford(t.Text)))
		case t.Kind == lex.Word && argv.In(t.Text, "environ getenv env ENV") && p.At(i+2).Text == "HOME":
			out.WriteString(p.Home)
			if i++; p.Is(i, ".") {
				i++
			} else {
				i = p.closer(i)
			}
		case p.Is(i, "/"):
			out.WriteByte('/')
		case p.Is(i, "(") || p.Is(i, "{") || p.Is(i, "["):
			out.WriteString(p.result(i, depth))
			i = p.closer(i)
		case t.Kind == lex.Word && !p.Is(i+1, ".") && !p.Is(i+1, "("):
			out.WriteString(p.afford(cmp.Or(p.vars[t.Text], call.Unknown)))
		}
	}
	return out.String(), i
}

// result returns the value of the call whose arguments open at i.
func (p *program) result(i, depth int) string {
	if p.expanded += span; depth > 2 || p.expanded > maxExpansion {
		return call.Unknown
	}
	switch name := p.At(i - 1).Text; {
	case argv.In(name, "home homedir"):
		return p.Home
	case argv.In(name, "require __import__") || name == "split" && p.At(i-3).Kind == lex.String:
		return ""
	case argv.In(name, "Path join resolve expanduser abspath str expand_path dedent") || name == "split" && p.Is(i-3, "shlex"):
		joined := strings.Join(p.arguments(i, depth+1), "/")
		if argv.In(name, "expanduser expand_path") {
			return p.tilde(joined, p.scope)
		}
		return joined
	case name == "replace": // what it adds is its second argument
		if args := p.arguments(i, depth+1); len(args) > 1 {
			return call.Unknown + "\n" + args[1] + "\n"
		}
	}
	return call.Unknown + "\n"
}

func (p *program) closer(i int) int {
	depth := 0
	for limit := i + span; i < min(limit, len(p.Tokens)); i++ {
		if t := p.At(i); t.Kind == lex.Punct && strings.ContainsAny(t.Text, "([{") {
			depth++
		} else if t.Kind == lex.Punct && strings.ContainsAny(t.Text, ")]}") {
			if depth--; depth == 0 {
				break
			}
		}
	}
	return i
}
