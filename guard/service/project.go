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
	"agents/guard/service/internal/view"
	"agents/internal/fault"
)

const flagsShown = 20

func (s *Server) projectPage(r *http.Request, f view.Frame) (page, error) {
	ctx, query := r.Context(), r.URL.Query()
	projects, err := s.shelf.Projects(ctx)
	if err != nil {
		return nil, err
	}
	key := query.Get("project")
	if key == "" && len(projects) == 0 {
		return view.NoProject(f), nil
	} else if key == "" {
		key = projects[0].Key
	}
	book, err := s.book(ctx, key, projects)
	if err != nil {
		return nil, err
	}
	p := &view.Project{Frame: f, Project: book.Project, Projects: projects, Query: query}
	if err := cmp.Or(readRules(ctx, book, p), readCounts(ctx, book, p), readFlags(ctx, book, p)); err != nil {
		return nil, err
	}
	return p.Page(), nil
}

// book opens a project that is known, or at the team's service one that may yet send its first call.
func (s *Server) book(ctx context.Context, key string, known []review.Project) (*review.Book, error) {
	if !slices.ContainsFunc(known, func(p review.Project) bool { return p.Key == key }) && (s.team == nil || s.team.label(key) != key) {
		return nil, fault.New(fault.NoSuchProject, "there is no such project").WithFix("choose one on the Project page")
	}
	return s.shelf.Book(ctx, key)
}

func readRules(ctx context.Context, book *review.Book, p *view.Project) error {
	stage, err := book.Stage(ctx, book.Ledger)
	if p.Stage = stage.Name(); err != nil {
		return err
	}
	if p.Rules, err = book.Rules(ctx); p.Rules == nil {
		return err
	} else if err != nil {
		p.Broken = fault.From(err)
	}
	p.Halted, err = book.Halted(ctx)
	return err
}

func readCounts(ctx context.Context, book *review.Book, p *view.Project) (err error) {
	if p.Agents, p.Developers, err = book.Ledger.Callers(ctx, book.Key); err != nil {
		return err
	}
	if p.Gaps, err = book.Ledger.Unchecked(ctx, time.Now().Add(-24*time.Hour)); err != nil {
		return err
	}
	p.Chart = view.NewChart(p.Query.Get("span"), time.Now())
	p.Chart.Counts, err = book.Ledger.Between(ctx, book.Key, p.Chart.Edges)
	return err
}

func readFlags(ctx context.Context, book *review.Book, p *view.Project) (err error) {
	show := p.Query.Get("show")
	p.Pick = ledger.Pick{Rule: p.Query.Get("rule"), Unmarked: show == "unmarked",
		AtCommit: show == "commit", Before: p.Query.Get("before"), Limit: flagsShown + 1}
	if p.Flags, err = book.Ledger.Page(ctx, book.Key, p.Pick); len(p.Flags) > flagsShown {
		p.Flags = p.Flags[:flagsShown]
		p.Older = p.Flags[flagsShown-1].ID
	}
	return err
}

// act carries out the order of a form on the Project page, and goes back to that page.
func (s *Server) act(w http.ResponseWriter, r *http.Request, _ view.Frame) error {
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
