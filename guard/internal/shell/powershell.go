package shell

import (
	"cmp"
	"strings"

	"agents/guard/internal/argv"
	"agents/guard/internal/call"
	"agents/guard/internal/disk"
)

// psWord is one word of PowerShell, expanded.
type psWord struct {
	text   string
	quoted bool
	listed bool // it follows a comma
}

// powershell reads statements, pipes, redirections, variables and the cmdlets
// that write. Blocks are read as if their braces were not there.
func (r *reader) powershell(src string, s *scope) {
	defer r.leave()
	if !r.enter() {
		return
	}
	var words []psWord
	in, listed := "", false
	for src += "\n"; src != ""; {
		switch c := src[0]; {
		case c == ' ' || c == '\t' || c == '\r':
			src = src[1:]
		case strings.HasPrefix(src, "`\n") || strings.HasPrefix(src, "`\r\n"):
			_, src, _ = strings.Cut(src, "\n")
		case strings.HasPrefix(src, "<#"):
			_, src, _ = strings.Cut(src, "#>")
		case c == '#':
			line, _, _ := strings.Cut(src, "\n")
			src = src[len(line):]
		case c == ',':
			listed, src = true, src[1:]
		case c == '(' && len(words) > 0 && strings.Contains(words[len(words)-1].text, "]::"), c == '&' && len(words) == 0:
			src = src[1:]
		case strings.IndexByte("\n;|&{}()", c) >= 0:
			if len(words) > 0 {
				if in = r.psStatement(words, s, in); c != '|' || strings.HasPrefix(src, "||") {
					in = ""
				}
			}
			words, src = nil, src[1:]
		default:
			word := psWord{quoted: strings.IndexByte(`'"@$`, c) >= 0, listed: listed}
			word.text, src = r.psWord(src, s, len(words) == 0)
			words, listed = append(words, word), false
		}
	}
}

// psWord expands the word that src starts with, and returns the rest.
func (r *reader) psWord(src string, s *scope, first bool) (string, string) {
	if name, value, ok := strings.Cut(src[:min(len(src), 80)], "="); ok && first && src[0] == '$' && !strings.ContainsAny(strings.TrimSpace(name), " \n;|") {
		return "=" + strings.TrimSpace(name[1:]), src[min(len(src), 80)-len(value):]
	}
	for _, op := range []string{"2>&1", "*>>", "2>>", "*>", "2>", ">>", ">"} {
		if rest, ok := strings.CutPrefix(src, op); ok {
			return strings.TrimPrefix(op, "*"), rest
		}
	}
	if strings.HasPrefix(src, "@'") || strings.HasPrefix(src, `@"`) {
		body, rest, _ := strings.Cut(src[2:], "\n"+src[1:2]+"@")
		return strings.TrimLeft(body, "\r\n"), rest
	}
	var out strings.Builder
	quote, i := byte(0), 0
	for ; i < len(src) && (quote != 0 || i == 0 || strings.IndexByte(" \t\r\n;|&{}(),>", src[i]) < 0); i++ {
		switch c := src[i]; {
		case c == quote && i+1 < len(src) && src[i+1] == quote:
			out.WriteByte(c)
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case c == '`' && quote != '\'' && i+1 < len(src):
			i++
			out.WriteString(escapes(`\` + src[i:i+1]))
		case c == '$' && quote != '\'':
			rest := strings.TrimLeft(src[i+1:], "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:")
			out.WriteString(strings.Join(r.lookup(psVariable(src[i+1:len(src)-len(rest)]), s), " "))
			i = len(src) - len(rest) - 1
		default:
			out.WriteByte(c)
		}
	}
	return out.String(), src[i:]
}

func psVariable(name string) string {
	switch name = strings.TrimPrefix(strings.ToUpper(name), "ENV:"); name {
	case "USERPROFILE":
		return "HOME"
	case "TEMP", "TMP":
		return "TMPDIR"
	}
	return name
}

// psStatement reads one command of a pipeline, and returns what it prints.
func (r *reader) psStatement(words []psWord, s *scope, in string) string {
	var outputs []call.Change
	var rest []psWord
	for i := 0; i < len(words); i++ {
		if w := words[i]; w.quoted || !argv.In(w.text, "> >> 2> 2>> 2>&1") {
			rest = append(rest, w)
		} else if w.text != "2>&1" && i+1 < len(words) {
			i++
			outputs = append(outputs, call.Change{Op: call.Append, Path: r.psPath(s, words[i].text)})
		}
	}
	printed := ""
	switch {
	case len(rest) == 0:
	case len(rest) > 1 && strings.HasPrefix(rest[0].text, "="):
		s.set(psVariable(rest[0].text[1:]), r.cmdlet(rest[1:], s, in))
	default:
		printed = r.cmdlet(rest, s, in)
	}
	for _, c := range outputs {
		c.Text = printed + "\n"
		r.change(c)
	}
	return printed
}

func (r *reader) psPath(s *scope, word string) string {
	return r.path(s, r.tilde(strings.ReplaceAll(word, `\`, "/"), s))
}

// psArgs are a cmdlet's arguments. Each is a list, since commas make one.
type psArgs struct {
	named      map[string][]string
	positional [][]string
}

func parsePS(words []psWord) psArgs {
	a := psArgs{named: map[string][]string{}}
	name := ""
	for i, w := range words {
		switch {
		case !w.quoted && len(w.text) > 1 && w.text[0] == '-':
			given, value, attached := strings.Cut(w.text[1:], ":")
			name = ""
			for known := range strings.FieldsSeq("path literalpath filepath value inputobject destination destinationpath outfile newname name itemtype encoding erroraction recurse append whatif") {
				if name == "" && given != "" && strings.HasPrefix(known, strings.ToLower(given)) {
					name, a.named[known] = known, nil
				}
			}
			if attached || argv.In(name, "recurse append whatif") {
				a.named[name], name = []string{value}, ""
			}
		case name != "":
			if a.named[name] = append(a.named[name], w.text); i+1 == len(words) || !words[i+1].listed {
				name = ""
			}
		case w.listed && len(a.positional) > 0:
			a.positional[len(a.positional)-1] = append(a.positional[len(a.positional)-1], w.text)
		default:
			a.positional = append(a.positional, []string{w.text})
		}
	}
	return a
}

// take returns the first of the named arguments that was given, or else uses up the next positional one.
func (a *psArgs) take(names string) []string {
	for name := range strings.FieldsSeq(names) {
		if values := a.named[name]; len(values) > 0 {
			return values
		}
	}
	if len(a.positional) == 0 {
		return nil
	}
	values := a.positional[0]
	a.positional = a.positional[1:]
	return values
}

func (r *reader) cmdlet(words []psWord, s *scope, in string) string {
	name, a := strings.ToLower(words[0].text), parsePS(words[1:])
	if words[0].quoted && len(words) == 1 {
		return words[0].text
	}
	if _, method, ok := strings.Cut(name, "file]::"); ok && (strings.HasPrefix(method, "write") || strings.HasPrefix(method, "append")) && len(words) > 2 {
		r.change(call.Change{Op: call.Append, Path: r.psPath(s, words[1].text), Text: words[2].text})
		return ""
	}
	given := a.take("path literalpath filepath inputobject")
	var paths []string
	for _, word := range given {
		paths = append(paths, r.psPath(s, word))
	}
	switch {
	case a.named["whatif"] != nil:
	case argv.In(name, "set-content sc add-content ac out-file tee-object tee new-item ni clear-content export-csv export-clixml mkdir md"):
		c := call.Change{Op: call.Write, Text: cmp.Or(strings.Join(a.take("value inputobject"), "\n"), in) + "\n"}
		if argv.In(name, "add-content ac") || a.named["append"] != nil {
			c.Op = call.Append
		}
		if file := a.named["name"]; len(file) > 0 {
			paths = []string{disk.Join(append(paths, s.dir)[0], file[0])}
		}
		r.each(s, c, paths...)
		return in
	case argv.In(name, "invoke-webrequest iwr invoke-restmethod irm expand-archive compress-archive"):
		for _, file := range a.take("outfile destinationpath destination") {
			r.change(call.Change{Op: call.Modify, Path: r.psPath(s, file)})
		}
	case argv.In(name, "get-childitem gci") && len(a.positional) == 0:
		return append(paths, s.dir)[0] + "/*"
	case argv.In(name, "get-process gps") && (a.named["name"] != nil || strings.Trim(strings.Join(given, ""), "0123456789") != ""):
		return call.ByName
	case argv.In(name, "remove-item ri rm del erase rd rmdir"):
		if len(paths) == 0 {
			paths = []string{in}
		}
		r.each(s, call.Change{Op: call.Delete, Link: true, Tree: a.named["recurse"] != nil || len(words) > 1 && argv.In(words[1].text, "-rf -fr")}, paths...)
	case argv.In(name, "copy-item copy cpi cp move-item move mi mv rename-item ren rni"):
		verb := "mv"
		if name[0] == 'c' {
			verb = "cp"
		}
		r.transfer(verb, append(paths, r.psPath(s, strings.Join(a.take("destination newname"), ""))), s, "")
	case argv.In(name, "set-location sl cd chdir push-location") && len(paths) > 0:
		r.cd("cd", paths[0], s)
	case argv.In(name, "write-output echo write"):
		return strings.Join(given, "\n")
	case argv.In(name, "invoke-expression iex"):
		r.powershell(r.afford(cmp.Or(strings.Join(given, " "), in)), s)
	case argv.In(name, "stop-process spps") && (a.named["name"] != nil || in == call.ByName):
		r.run(append([]string{"pkill"}, a.named["name"]...), s, stream{})
	default:
		args := []string{strings.ReplaceAll(name, `\`, "/")}
		for _, w := range words[1:] {
			args = append(args, w.text)
		}
		return r.run(args, s, stream{in, true})
	}
	return call.Unknown
}
