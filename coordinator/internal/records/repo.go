package records

import (
	"path/filepath"

	"agents/internal/config"
	"agents/internal/fault"
	"agents/internal/text"
)

// Repo is one of a project's repositories.
type Repo struct {
	Path string `json:"path"`
	Base string `json:"base"` // a full ref name
	// Commit is where the base was at first. It tells the repository from others, should it be moved.
	Commit string `json:"commit"`
}

// RepoNamed finds one of the project's repositories by path or by folder name; the first, if name is empty.
// A proposal can name no other, since `propose` is not prompted.
func (p *Project) RepoNamed(name string) (Repo, error) {
	path, _ := filepath.Abs(config.ExpandHome(name))
	path, _ = filepath.EvalSymlinks(path)
	var named []Repo
	var paths []string
	for _, repo := range p.Repos {
		if name == "" || repo.Path == name || repo.Path == path {
			return repo, nil
		}
		if filepath.Base(repo.Path) == name {
			named = append(named, repo)
		}
		paths = append(paths, repo.Path)
	}
	if len(named) == 1 {
		return named[0], nil
	}
	return Repo{}, fault.New(fault.InvalidInput, "%q does not name one repository of project %s", name, p.Slug).
		WithFix("use one of: %s", text.Join(paths))
}
