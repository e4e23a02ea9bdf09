package coordinator

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"agents/coordinator/internal/records"
	"agents/internal/git"
	"agents/threads"
)

// Here returns the projects that a caller who names none may mean: a worker's own, that of the worktree which it
// stands in, or else every open project of the repository.
func (c *Coordinator) Here(ctx context.Context) ([]*Project, error) {
	loc, inRepo := locateHere()
	worker, _ := threads.CurrentWorker(c.state.Home)
	if mark, marked := threads.ReadMark(loc.GitDir); inRepo && marked && worker.Project == "" {
		worker = mark.Worker
	}
	projects, err := c.Projects(ctx)
	return slices.DeleteFunc(projects, func(p *Project) bool {
		if worker.Project != "" {
			return p.Slug != worker.Project
		}
		return !inRepo || !slices.ContainsFunc(p.state.Record.Repos, func(r records.Repo) bool {
			theirs, ok := git.LocateTop(r.Path)
			return ok && git.RealPath(theirs.CommonDir) == git.RealPath(loc.CommonDir)
		})
	}), err
}

func locateHere() (git.Location, bool) {
	dir, err := os.Getwd()
	if err != nil {
		return git.Location{}, false
	}
	return git.Locate(git.RealPath(dir))
}

// SlugHere names a project after the repository that the caller stands in. It is empty outside one.
func SlugHere() threads.Slug {
	loc, ok := locateHere()
	if !ok {
		return ""
	}
	return threads.SlugFrom(filepath.Base(loc.Main()))
}
