package view

import (
	"strconv"
	"strings"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"agents/guard/internal/ledger"
	"agents/guard/internal/rules"
)

// flags is the Project page's list of them. It is live only while empty: no flag may move under the pointer.
func (p *Project) flags() Node {
	pick, none := p.Pick, "No flags. When a rule fires on an agent's call, it shows here."
	if pick.Unmarked {
		none = "Nothing is left to mark."
	} else if pick.AtCommit {
		none = "No commit has been flagged."
	}
	show := func(id, value, name string, chosen bool) Node {
		return A(ID(id), swapped, Href(p.with("show", value)), current(chosen), Text(name))
	}
	return Section(Class("card main"), either[Node](len(p.Flags) > 0, ID("flags"), Group{live("flags"), wholePage}),
		Header(
			Div(Class("row"), H2(Text("Flags")), A(ID("news"), Class("pill accent"), swapped, Href(p.with("before", "")), hidden, Text("Show what is new"))),
			Nav(Class("tabs"), Aria("label", "Which flags"),
				show("show-hook", "", "From hooks", !pick.Unmarked && !pick.AtCommit),
				show("show-commit", "commit", "At commit", pick.AtCommit),
				show("show-unmarked", "unmarked", "To mark", pick.Unmarked),
			),
		),
		If(pick.Rule != "", P(Class("filter"), Text("Only "), span("id", pick.Rule), Text(" "), A(swapped, Href(p.with("rule", "")), Text("Show every rule")))),
		Map(p.Flags, p.flag),
		If(len(p.Flags) == 0, para("none", none)),
		If(pick.Before != "" || p.Older != "", Footer(Class("row"),
			If(pick.Before != "", A(Href(p.with("before", "")+"#flags"), Text("Newest flags"))),
			If(p.Older != "", A(Href(p.with("before", p.Older)+"#flags"), Text("Older flags"))),
		)),
	)
}

func (p *Project) flag(f ledger.Flag) Node {
	mark := func(mark, class, name, as string) Node {
		return Button(ID(f.ID+"-"+mark), Class(class), Name("mark"), Value(mark), Aria("pressed", strconv.FormatBool(f.Mark == mark)),
			said(f.ID+" is marked "+as+"."), Data("then", "show-unmarked"), Text(name))
	}
	return Article(Class("flag"), ID(f.ID),
		P(Class("row"), outcome(f), span("id", f.Rule)),
		H3(quoted(f.Summary)),
		If(f.Excerpt != "" || f.Path != "", Div(Class("excerpt"),
			If(f.Path != "", P(plain(f.Path))),
			If(f.Excerpt != "", Pre(If(f.Line > 0, span("line", strconv.Itoa(f.Line))), code(f.Excerpt))),
		)),
		Div(Class("fix"), P(B(Text("Fix")), plain(" "+f.Fix.Summary)),
			If(len(f.Fix.Steps) > 0, Ol(Map(f.Fix.Steps, func(step string) Node { return Li(plain(step)) })))),
		p.order("mark", field("flag", f.ID),
			Span(Class("muted"), plain(f.ID+" · "+f.Agent+" · "), If(f.Developer != "", plain(f.Developer+" · ")), when(f.When)),
			Span(Class("marks"), Role("group"), Aria("label", "Mark "+f.ID),
				mark(ledger.Correct, "good", "Correct", "correct"), mark(ledger.FalseAlarm, "bad", "False alarm", "a false alarm")),
		),
	)
}

func outcome(f ledger.Flag) Node {
	switch atCommit := f.Agent == rules.AtCommit; {
	case !f.Refused:
		return span("pill warn", either(atCommit, "Would be refused at commit", "Would be refused"))
	case atCommit:
		return span("pill accent", "Stopped at commit")
	}
	return span("pill bad", "Stopped")
}

// quoted sets what stands between backticks as code.
func quoted(sentence string) (parts Group) {
	for i, part := range strings.Split(sentence, "`") {
		parts = append(parts, either(i%2 == 1, code, plain)(part))
	}
	return parts
}
