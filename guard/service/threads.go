package service

import (
	"context"
	"net/http"

	"agents/guard/service/internal/view"
	"agents/threads"
)

// Threads gives the board and each thread's page what they show. It only reads.
type Threads interface {
	Projects(ctx context.Context) ([]threads.Slug, error)
	Board(ctx context.Context, project threads.Slug) (Board, error)
	Thread(ctx context.Context, project threads.Slug, id threads.ID) (Detail, error)
}

// The values that Threads gives.
type (
	// Board is the threads of one project.
	Board = view.Board
	// Card is one thread.
	Card = view.Card
	// Detail is a thread in full.
	Detail = view.Detail
	// Landing is how far a thread has come in the landing queue.
	Landing = view.Landing
	// Offer is something that a person may do, and the command that does it.
	Offer = view.Offer
)

func (s *Server) boardPage(r *http.Request, f view.Frame) (page, error) {
	projects, err := s.threads.Projects(r.Context())
	if err != nil {
		return nil, err
	}
	project := threads.Slug(r.URL.Query().Get("project"))
	if project == "" && len(projects) == 0 {
		return view.NoThreads(f), nil
	} else if project == "" {
		project = projects[0]
	}
	board, err := s.threads.Board(r.Context(), project)
	return board.Page(f, projects), err
}

func (s *Server) threadPage(r *http.Request, f view.Frame) (page, error) {
	detail, err := s.threads.Thread(r.Context(), threads.Slug(r.PathValue("project")), threads.ID(r.PathValue("id")))
	return detail.Page(f), err
}
