// Package listing prints a row for each thread that is not archived.
//
// Finished threads pile up, and seldom change. So their rows are kept in a file, which is used for as long as nothing
// has changed that a look at them reads. It can be deleted at any time.
package listing

import (
	"context"
	"os"
	"time"

	"agents/coordinator/internal/hosts"
	"agents/coordinator/internal/records"
	"agents/coordinator/internal/state"
	"agents/threads"
)

// Printer makes a thread's row, which is one line without its end.
type Printer func(state.Observed) ([]byte, error)

// All prints each thread of a board.
func (p Printer) All(board state.Board) (rows [][]byte, err error) {
	rows = make([][]byte, len(board))
	for i, s := range board {
		rows[i], err = p(s)
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// basis is what the rows of finished threads rest on, besides the files of their mailboxes and branches.
type basis struct {
	LastWrite string `json:"last_write"` // to one of them
	Paused    string `json:"paused"`     // the slugs of the paused projects
	State     string `json:"state"`      // the state folder, which may have been copied
	Program   string `json:"program"`
}

type lister struct {
	store   *state.Store
	slug    threads.Slug
	printer Printer
}

// Rows reconciles one project, or with no slug all, and returns the rows in the order of the board.
func Rows(ctx context.Context, s *state.Store, slug threads.Slug, printer Printer) ([][]byte, error) {
	l := lister{store: s, slug: slug, printer: printer}
	before, err := l.readBasis(ctx)
	if err != nil {
		return nil, err
	}

	if finished, found := load(l.file(), before); found {
		rows, current, err := l.withKept(ctx, before, finished)
		if err != nil || current {
			return rows, err
		}
	}
	return l.afresh(ctx, before)
}

func (l lister) readBasis(ctx context.Context) (b basis, err error) {
	b.LastWrite, err = records.LastFinished(ctx, l.store.DB)
	if err != nil || b.LastWrite == "" {
		return b, err
	}

	b.State = l.store.Home.State
	b.Program, _ = os.Executable() // without it, no rows are kept
	projects, err := records.Projects(ctx, l.store.DB)
	for _, project := range projects {
		if project.Paused() {
			b.Paused += string(project.Slug) + " "
		}
	}
	return b, err
}

// withKept looks only at the unfinished threads. Its rows are not current if one has come or finished meanwhile.
func (l lister) withKept(ctx context.Context, b basis, finished [][]byte) (rows [][]byte, current bool, err error) {
	board, err := l.store.Reconcile(ctx, state.Scope{Project: l.slug, Unfinished: true})
	if err != nil {
		return nil, false, err
	}
	unfinished, err := l.printer.All(board)
	if err != nil {
		return nil, false, err
	}

	census, err := records.TakeCensus(ctx, l.store.DB, l.slug)
	if err != nil {
		return nil, false, err
	}
	rows, complete := census.Merge(finished, unfinished)
	lastWrite, err := records.LastFinished(ctx, l.store.DB)
	return rows, complete && lastWrite == b.LastWrite, err
}

// afresh looks at every thread.
func (l lister) afresh(ctx context.Context, before basis) ([][]byte, error) {
	began := time.Now()
	board, err := l.store.Reconcile(ctx, state.Scope{Project: l.slug})
	if err != nil {
		return nil, err
	}
	rows, err := l.printer.All(board)
	if err != nil || before.Program == "" || l.store.LooksOnly {
		return rows, err
	}

	after, err := l.readBasis(ctx)
	if err == nil && after == before {
		l.keep(board, rows, before, began)
	}
	return rows, err
}

// keep saves the rows of the finished threads, unless a change to one of them could go unnoticed.
func (l lister) keep(board state.Board, rows [][]byte, b basis, began time.Time) {
	var finished []*threads.Thread
	var theirRows [][]byte
	for i, s := range board {
		if !s.Finished() {
			continue
		}
		unsure := s.Seen.GitFailed || s.Seen.Why != nil || s.DiskFull != nil
		if unsure || s.Machine != hosts.Here {
			return
		}
		finished = append(finished, s.Thread)
		theirRows = append(theirRows, rows[i])
	}

	sources, known := l.store.Hosts.Local.Sources(finished)
	if known && len(finished) > 0 {
		sources.Files = append(sources.Files, b.Program)
		_ = save(l.file(), b, sources.Watch(began), theirRows) // the next call then looks again
	}
}
