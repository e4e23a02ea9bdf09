package service

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"agents/guard/internal/ledger"
	"agents/guard/internal/review"
	"agents/guard/internal/rules"
	"agents/internal/fault"
)

const (
	flagsShown   = 20
	callersShown = 8
)

// projectView is the Project page.
type projectView struct {
	review.Project
	Projects []review.Project
	Stage    string
	Broken   *fault.Error // the rules file
	Gaps     []ledger.Gap
	Halted   []ledger.Halt

	Chosen, Destructive, Always []review.Rule
	CanPromote                  bool

	Hook, Commits      ledger.Count
	Agents, Developers []ledger.Caller
	Chart              chart

	Pick  ledger.Pick
	Flags []ledger.Flag
	Older string // the flag that the next page starts before

	query url.Values
}

// With links to this page with one choice changed, from the newest flag on.
func (v *projectView) With(key, value string) string {
	query := url.Values{"project": {v.Key}}
	for _, kept := range []string{"rule", "show", "span"} {
		query.Set(kept, v.query.Get(kept))
	}
	query.Set(key, value)
	for key := range query {
		if query.Get(key) == "" {
			query.Del(key)
		}
	}
	return "/?" + query.Encode()
}

func (s *Server) projectPage(w http.ResponseWriter, r *http.Request, f *frame) (err error) {
	ctx, v := r.Context(), &projectView{query: r.URL.Query()}
	f.Title, f.Tab = "No project yet", "project"
	if v.Projects, err = s.shelf.Projects(ctx); err != nil {
		return err
	}
	key := v.query.Get("project")
	if key == "" && len(v.Projects) == 0 {
		return s.render(w, http.StatusOK, "empty", f, nil)
	} else if key == "" {
		key = v.Projects[0].Key
	}
	book, err := s.book(ctx, key, v.Projects)
	if err != nil {
		return err
	}
	v.Project, f.Title = book.Project, book.Name
	if err := cmp.Or(v.readRules(ctx, book), v.readCounts(ctx, book), v.readFlags(ctx, book)); err != nil {
		return err
	}
	return s.render(w, http.StatusOK, "project", f, v)
}

// book opens a project that is known, or at the team's service one that may yet send its first call.
func (s *Server) book(ctx context.Context, key string, known []review.Project) (*review.Book, error) {
	if !slices.ContainsFunc(known, func(p review.Project) bool { return p.Key == key }) && (s.team == nil || s.team.label(key) != key) {
		return nil, fault.New(fault.NoSuchProject, "there is no such project").WithFix("choose one on the Project page")
	}
	return s.shelf.Book(ctx, key)
}

func (v *projectView) readRules(ctx context.Context, book *review.Book) error {
	stage, err := book.Stage(ctx, book.Ledger)
	if v.Stage = stage.Name(); err != nil {
		return err
	}
	all, err := book.Rules(ctx)
	if all == nil {
		return err
	} else if err != nil {
		v.Broken = fault.From(err)
	}
	for _, rule := range all {
		switch {
		case rules.AlwaysOn(rule.ID):
			v.Always = append(v.Always, rule)
		case rules.FamilyOf(rule.ID) == rules.Destructive && rule.State == rules.Enforce:
			v.Destructive = append(v.Destructive, rule)
		default:
			v.Chosen, v.CanPromote = append(v.Chosen, rule), v.CanPromote || rule.State == rules.Observe
		}
	}
	v.Halted, err = book.Halted(ctx)
	return err
}

func (v *projectView) readCounts(ctx context.Context, book *review.Book) (err error) {
	agents, developers, err := book.Ledger.Callers(ctx, book.Key)
	if err != nil {
		return err
	}
	for _, agent := range agents {
		if agent.Name == ledger.AtCommit {
			v.Commits = agent.Count
		} else {
			v.Agents, v.Hook = append(v.Agents, agent), v.Hook.Plus(agent.Count)
		}
	}
	if v.Developers = developers; len(developers) > callersShown+1 {
		rest := ledger.Caller{Name: number(len(developers)-callersShown) + " others"}
		for _, d := range developers[callersShown:] {
			rest.Count = rest.Plus(d.Count)
		}
		v.Developers = slices.Replace(v.Developers, callersShown, len(developers), rest)
	}
	if v.Gaps, err = book.Ledger.Unchecked(ctx, time.Now().Add(-24*time.Hour)); err != nil {
		return err
	}
	v.Chart, err = drawChart(ctx, book, v.query.Get("span"), time.Now())
	return err
}

func (v *projectView) readFlags(ctx context.Context, book *review.Book) (err error) {
	show := v.query.Get("show")
	v.Pick = ledger.Pick{Rule: v.query.Get("rule"), Unmarked: show == "unmarked",
		AtCommit: show == "commit", Before: v.query.Get("before"), Limit: flagsShown + 1}
	if v.Flags, err = book.Ledger.Page(ctx, book.Key, v.Pick); len(v.Flags) > flagsShown {
		v.Flags = v.Flags[:flagsShown]
		v.Older = v.Flags[flagsShown-1].ID
	}
	return err
}

// act carries out the order of a form on the Project page, and goes back to that page.
func (s *Server) act(w http.ResponseWriter, r *http.Request, _ *frame) error {
	o := review.Order{Verb: r.PathValue("verb"), Project: r.PostFormValue("project"),
		Flag: r.PostFormValue("flag"), Mark: r.PostFormValue("mark"), Session: r.PostFormValue("session"), Rules: r.PostForm["rule"]}
	if !slices.Contains([]string{"mark", "promote", "demote", "release"}, o.Verb) {
		return fault.New(fault.Usage, "the pages have no action %q", o.Verb).WithFix("load the page again")
	}
	known, err := s.shelf.Projects(r.Context())
	if err == nil {
		_, err = s.book(r.Context(), o.Project, known)
	}
	if err == nil {
		_, err = s.do(r.Context(), o, "dashboard at "+peer(r))
	}
	if err != nil {
		return err
	}
	back := url.URL{Path: "/", Fragment: o.Flag}
	if from, err := url.Parse(r.PostFormValue("back")); err == nil {
		back.RawQuery = from.Query().Encode()
	}
	http.Redirect(w, r, back.String(), http.StatusSeeOther)
	return nil
}
