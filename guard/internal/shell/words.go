package shell

import (
	"cmp"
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
			r.keep(call.Write, name, r.substitute(part.Stmts, s))
			f.add(name)
		case *syntax.ExtGlob:
			if part.Op == syntax.GlobExcept {
				f.add("*") // all but a few
			} else {
				f.add(call.Unknown)
			}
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
		} else if s[n+1] == '0' {
			out.WriteByte('\n')
			s = s[n+2:]
		} else {
			if s[n+1] != '"' && s[n+1] != '\'' {
				out.WriteByte('\\')
			}
			out.WriteByte(s[n+1])
			s = s[n+2:]
		}
	}
}
