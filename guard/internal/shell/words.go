package shell

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agents/guard/internal/call"
)

// fields gathers the arguments that one word expands to.
type fields struct {
	done    []string
	current strings.Builder
	open    bool
	whole   bool // no splitting, as in an assignment
}

func (f *fields) add(text string) {
	f.current.WriteString(strings.ReplaceAll(text, hidden, call.Unknown))
	f.open = true
}

func (f *fields) end() {
	if f.whole {
		f.current.WriteByte(' ')
	} else if f.open {
		f.done, f.open = append(f.done, f.current.String()), false
		f.current.Reset()
	}
}

// expansion adds the values of a variable or a substitution, split at blanks unless quoted.
func (f *fields) expansion(values []string, quoted bool) {
	for i, value := range values {
		if i > 0 {
			f.end()
		}
		for !quoted && !f.whole && value != "" {
			n := strings.IndexAny(value, " \t\n")
			if n < 0 {
				break
			}
			if n > 0 {
				f.add(value[:n])
			}
			f.end()
			value = value[n+1:]
		}
		if quoted || value != "" {
			f.add(value)
		}
	}
}

// words expands arguments. A glob stays as it is: only a change looks at the disk.
func (r *reader) words(words []*syntax.Word, s *scope) []string {
	var f fields
	for _, word := range words {
		if word == nil {
			continue
		}
		if len(f.done) > maxEffects {
			r.err = errTooLong
			break
		}
		for _, parts := range braces(word) {
			r.parts(&f, parts, s, false)
			f.end()
		}
	}
	return f.done
}

// text expands a word that stays one word.
func (r *reader) text(word *syntax.Word, s *scope) string {
	if word == nil {
		return ""
	}
	f := fields{whole: true}
	r.parts(&f, word.Parts, s, false)
	return f.current.String()
}

func (r *reader) heredoc(redirect *syntax.Redirect, s *scope) string {
	if redirect.Hdoc == nil {
		return ""
	}
	f := fields{whole: true}
	literal := redirect.Word.Lit() == "" || strings.Contains(redirect.Word.Lit(), `\`)
	for _, part := range redirect.Hdoc.Parts {
		switch lit, ok := part.(*syntax.Lit); {
		case ok && literal:
			f.add(lit.Value)
		case ok:
			f.add(unescape(lit.Value, "$`\\"))
		default:
			r.parts(&f, []syntax.WordPart{part}, s, true)
		}
	}
	if redirect.Op != syntax.DashHdoc {
		return f.current.String()
	}
	var out strings.Builder
	for line := range strings.Lines(f.current.String()) {
		out.WriteString(strings.TrimLeft(line, "\t"))
	}
	return out.String()
}

func (r *reader) parts(f *fields, parts []syntax.WordPart, s *scope, quoted bool) {
	defer r.leave()
	if !r.enter() {
		return
	}
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			switch {
			case quoted:
				f.add(unescape(part.Value, "$`\\\""))
			case i == 0:
				f.add(unescape(r.tilde(part.Value, s), ""))
			default:
				f.add(unescape(part.Value, ""))
			}
		case *syntax.SglQuoted:
			if part.Dollar {
				f.add(escapes(part.Value))
			} else {
				f.add(part.Value)
			}
		case *syntax.DblQuoted:
			if len(part.Parts) == 0 {
				f.add("")
			}
			r.parts(f, part.Parts, s, true)
		case *syntax.ParamExp:
			f.expansion(r.parameter(part, s), quoted)
		case *syntax.CmdSubst:
			f.expansion([]string{strings.TrimRight(r.substitute(part.Stmts, s), "\n")}, quoted)
		case *syntax.ProcSubst:
			name := "/dev/fd/" + strconv.Itoa(1000+len(r.written))
			r.written[name] = r.substitute(part.Stmts, s)
			f.add(name)
		default:
			r.substitutions(part, s)
			f.add(call.Unknown)
		}
	}
}

func (r *reader) substitute(stmts []*syntax.Stmt, s *scope) string {
	if len(stmts) == 1 && stmts[0].Cmd == nil { // $(<file)
		r.list(stmts, s.child(), stream{})
		return call.Unknown
	}
	return r.afford(r.list(stmts, s.child(), stream{in: call.Unknown, wanted: true}))
}

func (r *reader) tilde(word string, s *scope) string {
	if !strings.HasPrefix(word, "~") {
		return word
	}
	user, _, _ := strings.Cut(word[1:], "/")
	rest := word[1+len(user):]
	switch user {
	case "":
		return strings.Join(r.lookup("HOME", s), "") + rest
	case "+":
		return s.dir + rest
	case "root":
		return "/root" + rest
	}
	return path.Join(path.Dir(r.Home), user) + rest
}

func (r *reader) lookup(name string, s *scope) []string {
	for in := s; in != nil; in = in.parent {
		if values, ok := in.vars[name]; ok {
			for _, value := range values {
				if r.expanded += 16; r.afford(value) != value {
					return []string{call.Unknown}
				}
			}
			return values
		}
	}
	switch name {
	case "HOME":
		return []string{r.Home}
	case "PWD":
		return []string{s.dir}
	case "OLDPWD":
		return []string{cmp.Or(s.oldDir, call.Unknown)}
	case "TMPDIR":
		return []string{r.Temp}
	}
	// Only paths are taken from the environment, so that no secret is drawn into the call.
	if r.Getenv != nil && strings.HasPrefix(r.Getenv(name), "/") {
		return []string{r.Getenv(name)}
	}
	return []string{call.Unknown}
}

func (r *reader) parameter(p *syntax.ParamExp, s *scope) []string {
	unknown := []string{call.Unknown}
	if p.Param == nil || p.Excl || p.Length || p.Slice != nil {
		r.substitutions(p, s)
		return unknown
	}
	name, index := p.Param.Value, -1
	if n, err := strconv.Atoi(name); err == nil && n > 0 {
		name, index = "@", n-1
	} else if word, ok := p.Index.(*syntax.Word); ok && word.Lit() != "@" && word.Lit() != "*" {
		if index, err = strconv.Atoi(word.Lit()); err != nil {
			return unknown
		}
	}
	values := r.lookup(strings.Replace(name, "*", "@", 1), s)
	if index >= 0 && !slices.Equal(values, unknown) {
		values = values[min(index, len(values)):min(index+1, len(values))]
	}
	if p.Repl != nil {
		value, old, with := strings.Join(values, " "), r.text(p.Repl.Orig, s), r.text(p.Repl.With, s)
		if old == "" || strings.ContainsAny(old, "*?[#%"+call.Unknown) || len(value)*len(with) > 1<<16 {
			return unknown
		} else if p.Repl.All {
			return []string{r.afford(strings.ReplaceAll(value, old, with))}
		}
		return []string{strings.Replace(value, old, with, 1)}
	}
	if p.Exp == nil {
		return values
	}
	value, operand := strings.Join(values, " "), r.text(p.Exp.Word, s)
	switch p.Exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if value == "" || value == call.Unknown && operand != "" {
			return []string{operand}
		}
		return values
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return values
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix, syntax.RemSmallPrefix, syntax.RemLargePrefix:
		if len(value) < 512 && len(operand) < 512 && call.Known(operand) && r.expanded < maxExpansion {
			r.expanded += len(value) * len(value)
			return []string{trim(value, operand, p.Exp.Op)}
		}
	}
	return unknown
}

// trim is ${value%pattern}, and the same with %%, # and ##.
func trim(value, pattern string, op syntax.ParExpOperator) string {
	flat := func(s string) string { return strings.ReplaceAll(s, "/", "\x01") } // here a star crosses a slash
	pattern, flatValue := flat(pattern), flat(value)
	for n := range len(value) + 1 {
		if op == syntax.RemSmallSuffix || op == syntax.RemLargePrefix {
			n = len(value) - n
		}
		cut, kept := flatValue[n:], value[:n]
		if op == syntax.RemSmallPrefix || op == syntax.RemLargePrefix {
			cut, kept = flatValue[:n], value[n:]
		}
		if ok, _ := path.Match(pattern, cut); ok && call.Known(cut) {
			return kept
		}
	}
	return value
}

// braces returns the spellings of a word such as a/{b,c}, up to a bound.
func braces(word *syntax.Word) [][]syntax.WordPart {
	size, braced := len(word.Parts), false
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			size, braced = size+len(lit.Value), braced || strings.Contains(lit.Value, "{")
		}
	}
	if split := (syntax.Word{Parts: word.Parts}); braced && size < 1024 && syntax.SplitBraces(&split) {
		return spellings(split.Parts)
	}
	return [][]syntax.WordPart{word.Parts}
}

func spellings(parts []syntax.WordPart) [][]syntax.WordPart {
	all := [][]syntax.WordPart{nil}
	for _, part := range parts {
		choices := [][]syntax.WordPart{{part}}
		if brace, ok := part.(*syntax.BraceExp); ok {
			choices = nil
			for _, element := range brace.Elems {
				choices = append(choices, spellings(element.Parts)...)
			}
		} else if lit, ok := part.(*syntax.Lit); ok && lit.Value == "" {
			continue
		}
		var next [][]syntax.WordPart
		for _, head := range all {
			for _, choice := range choices[:min(len(choices), 64-len(next))] {
				next = append(next, slices.Concat(head, choice))
			}
		}
		all = next
	}
	return all
}

// unescape drops the backslash before each of special, or before anything if special is empty.
func unescape(s, special string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var out strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (special == "" || strings.IndexByte(special, s[i+1]) >= 0) {
			i++
		}
		out.WriteByte(s[i])
	}
	return out.String()
}

// escapes decodes \n, \x41 and their like, as $'…', printf and most languages' strings do.
func escapes(s string) string {
	var out strings.Builder
	for {
		n := strings.IndexByte(s, '\\')
		if n < 0 || n == len(s)-1 {
			return out.String() + s
		}
		out.WriteString(s[:n])
		if c, _, rest, err := strconv.UnquoteChar(s[n:], 0); err == nil {
			out.WriteRune(cmp.Or(c, '\n')) // NUL separates, and must not read as Unknown
			s = rest
		} else {
			if s[n+1] != '"' && s[n+1] != '\'' {
				out.WriteByte('\\')
			}
			out.WriteByte(s[n+1])
			s = s[n+2:]
		}
	}
}
