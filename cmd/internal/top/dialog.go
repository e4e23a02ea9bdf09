package top

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"agents/internal/text"
)

// dialog asks one thing at the foot of the screen. What it acts on is fixed when it opens, however the board moves.
type dialog struct {
	title   string
	body    string // our words
	quote   string // a worker's
	problem string // why the last try failed
	editor  *editor
	choices []choice
	// table lays out a body of its own.
	table  func(th theme, width int) []string
	scroll int
}

// choice is a key that closes the dialog. With no do, it changes the dialog instead.
type choice struct {
	hint
	do     func() tea.Cmd
	change func()
}

func (d *dialog) press(key tea.KeyPressMsg) (closed bool, then func() tea.Cmd) {
	name := key.String()
	for _, c := range d.choices {
		if c.key != name {
			continue
		}
		if c.do == nil {
			c.change()
		}
		return c.do != nil, c.do
	}
	switch {
	case name == "esc", name == "ctrl+c":
		return true, nil
	case name == "up", name == "pgup":
		d.scroll--
	case name == "down", name == "pgdown":
		d.scroll++
	case d.editor != nil:
		d.editor.press(key)
	case name == "n", name == "q", name == "?":
		return true, nil
	}
	return false, nil
}

func (d *dialog) view(th theme, width, height int) []string {
	inner := width - 4
	var body, foot []string
	if d.table != nil {
		body = d.table(th, inner)
	}
	if d.body != "" {
		body = prose(d.body, th.plain, inner)
	}
	if d.quote != "" {
		body = append(body, indent(th.urgent.paint("┃ "), prose(d.quote, th.plain, inner-2))...)
	}
	if d.problem != "" {
		foot = atMost(3, prose(d.problem, th.bad, inner))
	}
	if d.editor != nil {
		foot = append(foot, indent(th.accent.paint("› "), d.editor.view(inner-2, 5))...)
	}
	var hints []hint
	for _, c := range d.choices {
		hints = append(hints, c.hint)
	}
	if len(hints) == 0 {
		hints = append(hints, hint{"esc", "close"})
	} else {
		hints = append(hints, hint{"esc", "cancel"})
	}
	if room := max(height-len(foot)-3, 2); len(body) > room { // what is approved must not be cut without a word
		hidden := len(body) - room + 1
		d.scroll = max(min(d.scroll, hidden), 0)
		body = append(body[d.scroll:d.scroll+room-1], th.urgent.paint(fmt.Sprintf("↑↓ %d more above, %d below", d.scroll, hidden-d.scroll)))
	}
	edge := func(s string) string { return th.accent.paint(s) }
	title := ansi.Truncate(" "+th.plain.bold().paint(text.OneLine(d.title))+" ", max(inner, 0), "…")
	lines := []string{edge("╭─") + title + edge(strings.Repeat("─", max(width-3-ansi.StringWidth(title), 0))+"╮")}
	for _, line := range append(body, foot...) {
		lines = append(lines, edge("│ ")+fit(line, inner)+edge(" │"))
	}
	return append(lines, edge("╰"+strings.Repeat("─", max(width-2, 0))+"╯"), hintLine(th, hints))
}
