package shell

import (
	"slices"
	"strings"

	"agents/guard/internal/argv"
	"agents/guard/internal/call"
)

const sedValued = "-e -f -i? -I? -l --expression --file"

func sedScript(a argv.Args) (script string, files []string) {
	if a.Operand(0) == "" || a.Operand(0) == ".bak" { // BSD sed's -i takes its suffix apart
		a.Operands = a.From(1)
	}
	if a.Has("-e -f --expression --file") {
		return strings.Join(a.Values("-e --expression"), "\n"), a.Operands
	}
	return a.Operand(0), a.From(1)
}

// sedText returns the text that a sed command adds to what passes through it.
func sedText(args []string) string {
	script, _ := sedScript(argv.Parse(args, sedValued))
	var lines []string
	for _, edit := range sedEdits(script) {
		lines = append(lines, edit.New)
	}
	return strings.Join(slices.Compact(lines), "\n")
}

// sedEdits reads the s, a, i and c commands of a sed script. A pattern is taken
// as plain text, which is right for most and harmless for the rest.
func sedEdits(script string) []call.Edit {
	var edits []call.Edit
	for script != "" {
		c, rest := script[0], script[1:]
		switch {
		case c == '/':
			_, script = delimited(rest, '/')
		case c == 's' && len(rest) > 2:
			var edit call.Edit
			edit.Old, script = delimited(rest[1:], rest[0])
			edit.New, script = delimited(script, rest[0])
			edit.Old = unescape(strings.TrimSuffix(strings.TrimPrefix(edit.Old, "^"), "$"), "")
			if edit.New = unescape(escapes(edit.New), "/|"); len(edit.Old)*strings.Count(edit.New, "&") < 1<<12 {
				edit.New = strings.ReplaceAll(edit.New, "&", edit.Old)
			}
			edits, script = append(edits, edit), strings.TrimLeft(script, "gpiIm")
		case c == 'a' || c == 'i' || c == 'c':
			var added string
			added, script = delimited(strings.TrimLeft(rest, "\\\n "), '\n')
			edits = append(edits, call.Edit{New: unescape(escapes(added), "") + "\n"})
		default:
			script = rest
		}
	}
	return edits
}

// delimited splits s at the first end that no backslash escapes.
func delimited(s string, end byte) (inside, rest string) {
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case end:
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}
