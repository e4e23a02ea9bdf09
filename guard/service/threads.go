package service

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"agents/internal/store"
	"agents/internal/text"
	"agents/threads"
	"agents/threads/worktree"
)

const (
	receiptsShown = 40
	diffLines     = 3000
)

// Threads is where the Threads page gets what it shows. Nothing on that page writes.
type Threads interface {
	Projects(ctx context.Context) ([]threads.Slug, error)
	Board(ctx context.Context, project threads.Slug) (Board, error)
	Thread(ctx context.Context, project threads.Slug, id threads.ID) (Detail, error)
}

// Board is one project.
type Board struct {
	Goal     string
	Cards    []Card
	Queue    []Landing       // in their order
	Receipts []store.Receipt // oldest first
}

// Card is one thread.
type Card struct {
	ID                   threads.ID
	Name, Engine, Branch string
	Group                threads.Group
	Since                time.Time
	Ahead                int
	Cause                string // what holds it up
	Prompt               *threads.Prompt
	Report               *threads.Report
	Landing              *Landing
	Actions              []Action // the likeliest first
}

// Landing is one thread's place in the landing queue.
type Landing struct {
	ID              threads.ID
	Way, Stage, Why string
	Rounds          int
}

// Action is something that a person may do, and the command that does it.
type Action struct{ What, Command string }

// Detail is a thread in full. A screen or a diff that cannot be had comes with the reason.
type Detail struct {
	Card
	Screen, NoScreen string
	Change           worktree.Change
	NoChange         string
	Receipts         []store.Receipt
}

type lane struct {
	Name  string
	Cards []Card
}

func lanesOf(cards []Card) []lane {
	groups := threads.Groups()
	slices.SortStableFunc(cards, func(a, b Card) int { return cmp.Compare(slices.Index(groups, a.Group), slices.Index(groups, b.Group)) })
	lanes := []lane{{Name: "Needs you"}, {Name: "Under way"}, {Name: "Not running"}, {Name: "Done"}}
	for _, card := range cards {
		i := 0
		switch card.Group {
		case threads.GroupWorking, threads.GroupIdle, threads.GroupLanding:
			i = 1
		case threads.GroupQueued, threads.GroupProposed, threads.GroupStopped:
			i = 2
		case threads.GroupDone:
			i = 3
		}
		lanes[i].Cards = append(lanes[i].Cards, card)
	}
	return lanes
}

// timeline is the latest receipts, newest first.
type timeline struct {
	Project  threads.Slug
	Receipts []store.Receipt
	More     int
}

func timelineOf(project threads.Slug, receipts []store.Receipt) timeline {
	slices.Reverse(receipts)
	shown := min(len(receipts), receiptsShown)
	return timeline{project, receipts[:shown], len(receipts) - shown}
}

func (s *Server) boardPage(w http.ResponseWriter, r *http.Request, f *frame) error {
	f.Title, f.Tab = "Threads", "threads"
	projects, err := s.threads.Projects(r.Context())
	if err != nil {
		return err
	}
	project := threads.Slug(r.URL.Query().Get("project"))
	if project == "" && len(projects) == 0 {
		return s.render(w, http.StatusOK, "empty", f, nil)
	} else if project == "" {
		project = projects[0]
	}
	board, err := s.threads.Board(r.Context(), project)
	if err != nil {
		return err
	}
	f.Title = "Threads of " + string(project)
	return s.render(w, http.StatusOK, "board", f, struct {
		Board
		Project  threads.Slug
		Projects []threads.Slug
		Lanes    []lane
		Timeline timeline
	}{board, project, projects, lanesOf(board.Cards), timelineOf(project, board.Receipts)})
}

// diffLine is a line of a patch, and its kind: file, hunk, add, del, or "" for context.
type diffLine struct{ Kind, Text string }

// readPatch returns the first lines of a patch, and how many more it has.
func readPatch(patch string) (lines []diffLine, more int) {
	inHunk := false
	for line := range strings.Lines(patch) {
		if len(lines) == diffLines {
			more++
			continue
		}
		kind := ""
		switch {
		case strings.HasPrefix(line, "diff --git "):
			if kind, inHunk = "file", false; strings.Count(line, " b/") == 1 {
				_, line, _ = strings.Cut(line, " b/")
			}
		case strings.HasPrefix(line, "@@"):
			kind, inHunk = "hunk", true
		case !inHunk && (strings.HasPrefix(line, "index ") || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
			continue
		case !inHunk:
			kind = "note"
		case line[0] == '+':
			kind = "add"
		case line[0] == '-':
			kind = "del"
		}
		lines = append(lines, diffLine{kind, text.Clip(strings.TrimRight(line, "\r\n"), 1000)})
	}
	return lines, more
}

func (s *Server) threadPage(w http.ResponseWriter, r *http.Request, f *frame) error {
	project, id := threads.Slug(r.PathValue("project")), threads.ID(r.PathValue("id"))
	f.Title, f.Tab = string(project)+"/"+string(id), "threads"
	detail, err := s.threads.Thread(r.Context(), project, id)
	if err != nil {
		return err
	}
	lines, more := readPatch(detail.Change.Patch)
	return s.render(w, http.StatusOK, "thread", f, struct {
		Detail
		Project   threads.Slug
		Lines     []diffLine
		MoreLines int
		Timeline  timeline
	}{detail, project, lines, more, timelineOf(project, detail.Receipts)})
}
