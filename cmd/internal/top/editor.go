package top

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"agents/internal/text"
)

// editor is a box to type in, with the keys of a shell's line.
type editor struct {
	runes  []rune
	cursor int
}

func (e *editor) String() string { return string(e.runes) }

func (e *editor) insert(s string) {
	added := []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s)) // terminals paste a newline as a return
	e.runes, e.cursor = slices.Insert(e.runes, e.cursor, added...), e.cursor+len(added)
}

func (e *editor) remove(from, to int) {
	from, to = max(from, 0), min(to, len(e.runes))
	e.runes, e.cursor = slices.Delete(e.runes, from, to), from
}

func (e *editor) wordStart() int {
	i := e.cursor
	for _, space := range []bool{true, false} {
		for i > 0 && unicode.IsSpace(e.runes[i-1]) == space {
			i--
		}
	}
	return i
}

func (e *editor) press(key tea.KeyPressMsg) {
	switch key.String() {
	case "left", "ctrl+b":
		e.cursor = max(e.cursor-1, 0)
	case "right", "ctrl+f":
		e.cursor = min(e.cursor+1, len(e.runes))
	case "alt+b", "alt+left", "ctrl+left":
		e.cursor = e.wordStart()
	case "home", "ctrl+a":
		e.cursor = 0
	case "end", "ctrl+e":
		e.cursor = len(e.runes)
	case "backspace", "ctrl+h":
		e.remove(e.cursor-1, e.cursor)
	case "delete", "ctrl+d":
		e.remove(e.cursor, e.cursor+1)
	case "ctrl+w", "alt+backspace":
		e.remove(e.wordStart(), e.cursor)
	case "ctrl+u":
		e.remove(0, e.cursor)
	case "ctrl+k":
		e.remove(e.cursor, len(e.runes))
	case "ctrl+j", "alt+enter", "shift+enter":
		e.insert("\n")
	default:
		e.insert(key.Text)
	}
}

// view returns at most height lines, with the cursor's among them.
func (e *editor) view(width, height int) []string {
	show := func(runes []rune) string { return strings.ReplaceAll(text.Printable(string(runes)), "\t", " ") }
	reach := max(width, 1) * height // no more than this can show on either side
	before, under, after := show(e.runes[max(e.cursor-reach, 0):e.cursor]), " ", e.runes[e.cursor:min(e.cursor+reach, len(e.runes))]
	if len(after) > 0 && after[0] != '\n' {
		under, after = show(after[:1]), after[1:]
	}
	cursor := style(ansi.Style{}.Reverse(true)).paint(under)
	at := strings.Count(ansi.Hardwrap(before+under, max(width, 1), true), "\n")
	lines := strings.Split(ansi.Hardwrap(before+cursor+show(after), max(width, 1), true), "\n")
	from := max(at-height+1, 0)
	return lines[from:min(from+height, len(lines))]
}
