package view

import (
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"agents/internal/text"
)

const (
	hidden = flag("hidden")
	// swapped marks a link or a form whose answer app.js moves into the page.
	swapped = flag("data-swap")
	// wholePage marks a live part whose change outdates the rest of the page.
	wholePage = flag("data-whole")
)

// flag is an attribute with no value.
type flag string

func (f flag) Render(w io.Writer) error { return Attr(string(f)).Render(w) }
func (flag) Type() NodeType             { return AttributeType }

// live marks a part that app.js keeps up to date.
func live(id string) Node { return Group{ID(id), Data("live", "")} }

func current(is bool) Node { return If(is, Aria("current", "true")) }

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// plain is someone else's text. Escaping keeps it from becoming markup; this also keeps it from reordering what is around it.
func plain(s string) Node { return Text(text.Printable(s)) }

func span(class, words string) Node { return Span(Class(class), plain(words)) }
func para(class, words string) Node { return P(Class(class), plain(words)) }
func code(words string) Node        { return Code(plain(words)) }
func field(name, value string) Node { return Input(Type("hidden"), Name(name), Value(value)) }

// pill shows a state, which is also its class.
func pill[S ~string](class string, state S) Node {
	return span(class+" "+string(state), spaced(state))
}

func spaced[S ~string](state S) string { return strings.ReplaceAll(string(state), "-", " ") }

// card is a titled box. aside stands at the right of the title.
func card(title string, aside Node, content ...Node) Node {
	return Section(Class("card"), Header(H2(Text(title)), aside), Group(content))
}

// fold is a part of a card that opens.
func fold(title string, aside Node, content ...Node) Node {
	return Details(Summary(Text(title+" "), aside), Group(content))
}

// projectMenu is shown only where there is a choice.
func projectMenu(entries Group) Node {
	return If(len(entries) > 1, Details(Class("menu"), Summary(Text("Projects")), Ul(entries)))
}

func projectURL(at tab, project string) string {
	return string(at) + "?" + url.Values{"project": {project}}.Encode()
}

// command is a line to paste, which breaks between its words only.
func command(line string) Node {
	words := Map(strings.Split(line, " "), func(word string) Node { return Span(Text(word)) })
	return Div(Class("command"), Code(joined(words, " ")), copyButton())
}

func copyButton() Node { return Button(Type("button"), Class("quiet"), Data("copy", ""), Text("Copy")) }

func joined(nodes Group, between string) (all Group) {
	for i, node := range nodes {
		all = append(all, If(i > 0, Text(between)), node)
	}
	return all
}

// when goes by minutes, so that a live page does not change every second. It is nothing for the zero time.
func when(t time.Time) Node {
	var ago string
	switch d := time.Since(t); {
	case t.IsZero():
		return nil
	case d < time.Minute:
		ago = "just now"
	case d < time.Hour:
		ago = fmt.Sprintf("%d min ago", int(d.Minutes()))
	case d < 48*time.Hour:
		ago = fmt.Sprintf("%d h ago", int(d.Hours()))
	default:
		ago = fmt.Sprintf("%d days ago", int(d.Hours()/24))
	}
	return Time(DateTime(t.UTC().Format(time.RFC3339)), Title(t.Local().Format("Mon 2 Jan 2006 15:04:05 MST")), Text(ago))
}

// number writes a count with its thousands set apart.
func number(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}
