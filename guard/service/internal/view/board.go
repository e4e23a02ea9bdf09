package view

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"time"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"agents/internal/store"
	"agents/internal/text"
	"agents/threads"
)

const receiptsShown = 40

// Board is the threads of one project.
type Board struct {
	Project  threads.Slug
	Goal     string
	Cards    []Card
	Queue    []Card          // those that are landing, in their order
	Receipts []store.Receipt // oldest first
}

// Card is one thread.
type Card struct {
	Project              threads.Slug
	ID                   threads.ID
	Name, Engine, Branch string
	Group                threads.Group
	Since                time.Time
	Ahead                int
	Cause                string // what holds it up
	Prompt               *threads.Prompt
	Report               *threads.Report
	Landing              *Landing
	Offers               []Offer // the likeliest first
}

// Landing is how far a thread has come in the landing queue.
type Landing struct {
	Way, Stage, Why string
	Rounds          int
}

// Offer is something that a person may do, and the command that does it.
type Offer struct{ What, Command string }

// NoThreads stands in for the board.
func NoThreads(f Frame) Node {
	return f.empty("No threads yet", threadsTab,
		P(Text("A project splits a goal into threads, each a worker in its own worktree. They show here as soon as there is one.")),
		command(`agents init shop --goal "What should be true at the end"`))
}

// Page is the whole page, with a way to the other projects.
func (b Board) Page(f Frame, projects []threads.Slug) Node {
	return f.page("Threads of "+string(b.Project), threadsTab,
		Div(Class("title"),
			Div(Div(Class("row"), H1(Text(string(b.Project))), span("live", "Live")), para("lead clamp", b.Goal)),
			projectMenu(Map(projects, func(other threads.Slug) Node {
				return Li(A(Href(projectURL(threadsTab, string(other))), current(other == b.Project), Text(string(other))))
			})),
		),
		Div(Class("lanes"), lanes(b.Cards)),
		Div(Class("columns even"), queue(b.Queue), timeline(b.Project, b.Receipts)),
	)
}

func threadURL(project threads.Slug, id threads.ID) string {
	return "/threads/" + url.PathEscape(string(project)) + "/" + url.PathEscape(string(id))
}

const (
	needsYou = iota
	underWay
	notRunning
	done
)

func laneOf(group threads.Group) int {
	switch group {
	case threads.GroupWorking, threads.GroupIdle, threads.GroupLanding:
		return underWay
	case threads.GroupQueued, threads.GroupProposed, threads.GroupStopped:
		return notRunning
	case threads.GroupDone:
		return done
	}
	return needsYou
}

func lanes(cards []Card) (all Group) {
	order := threads.Groups()
	cards = slices.SortedStableFunc(slices.Values(cards), func(a, b Card) int {
		return cmp.Compare(slices.Index(order, a.Group), slices.Index(order, b.Group))
	})
	for lane, name := range []string{needsYou: "Needs you", underWay: "Under way", notRunning: "Not running", done: "Done"} {
		own := slices.DeleteFunc(slices.Clone(cards), func(c Card) bool { return laneOf(c.Group) != lane })
		all = append(all, Section(Class("lane"), live("lane-"+strconv.Itoa(lane)),
			H2(Text(name+" "), span("muted", number(len(own)))), Map(own, threadCard), If(len(own) == 0, para("none", "None"))))
	}
	return all
}

func threadCard(c Card) Node {
	var latest, progress, likeliest Node
	switch {
	case c.Prompt != nil:
		latest = P(Class("said clamp"), B(plain("Asks ("+c.Prompt.Tool+"):")), plain(" "+c.Prompt.Summary))
	case c.Cause != "":
		latest = para("said clamp", c.Cause)
	case c.Report != nil && c.Report.Text != "":
		latest = P(Class("said clamp"), B(Class("label"), Textf("%s:", c.Report.Status)), plain(" "+c.Report.Text))
	}
	if c.Group == threads.GroupWorking && c.Report != nil && c.Report.Progress != nil {
		progress = Progress(Max("100"), Value(strconv.Itoa(*c.Report.Progress)), Aria("label", "Progress, as reported"))
	}
	if laneOf(c.Group) == needsYou && len(c.Offers) > 0 {
		likeliest = command(c.Offers[0].Command)
	}
	return Article(Class("card thread"),
		P(Class("row between"), pill("pill", c.Group), when(c.Since)),
		H3(A(ID("thread-"+string(c.ID)), Href(threadURL(c.Project, c.ID)), plain(c.Name))),
		P(Class("muted"), span("id", string(c.ID)), If(c.Engine != "", plain(" · "+c.Engine)), If(c.Ahead > 0, Text(" · "+text.Count(c.Ahead, "commit")))),
		latest, progress, likeliest,
	)
}

func queue(cards []Card) Node {
	content := Ol(Class("queue"), Map(cards, func(c Card) Node {
		l := c.Landing
		return Li(
			P(Class("row"), A(Class("id"), Href(threadURL(c.Project, c.ID)), Text(string(c.ID))), pill("pill", l.Stage),
				span("muted", l.Way+either(l.Rounds > 0, " · sent back "+text.Count(l.Rounds, "time"), ""))),
			If(l.Why != "", para("detail clamp", l.Why)),
		)
	}))
	if len(cards) == 0 {
		content = P(Class("none"), quoted("Nothing is on its way to land. `agents follow` puts a thread here."))
	}
	return card("Landing queue", nil, live("queue"), content)
}

// timeline is the latest receipts, newest first.
func timeline(project threads.Slug, receipts []store.Receipt) Node {
	earlier := max(0, len(receipts)-receiptsShown)
	entries := Map(receipts[earlier:], func(r store.Receipt) Node {
		return Li(
			P(B(plain(r.What)), Text(" "), If(r.Thread != "", A(Href(threadURL(project, threads.ID(r.Thread))), plain(r.Thread))), span("muted", " by "+r.Who)),
			when(r.When),
			If(r.Detail != "", para("detail clamp", r.Detail)),
			If(r.Confirm != "", P(Class("detail clamp"), Text("Confirmed with "), Q(plain(r.Confirm)))),
		)
	})
	slices.Reverse(entries)
	return card("Timeline", span("muted", "from the receipts"), live("timeline"),
		Ol(Class("timeline"), entries), more(earlier, "earlier receipt", "agents log "+string(project)))
}

// more gives the command that shows what a card has no room for.
func more(n int, what, line string) Node {
	return If(n > 0, Footer(para("muted", text.Count(n, what)+":"), command(line)))
}
