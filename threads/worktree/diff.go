package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agents/internal/git"
)

// Change is a thread's work against its base.
type Change struct {
	Files []FileChange `json:"files,omitempty"`
	Patch string       `json:"patch,omitempty"`
}

// FileChange is one file of it.
type FileChange struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
}

// Diff compares the files as they are now with the base, or the commit tip if the worktree is gone.
// It writes nothing to the repository.
func (w Worktree) Diff(ctx context.Context, tip string, withPatch bool) (Change, error) {
	loc, ok := git.LocateTop(w.Path)
	if !ok || !w.owns(loc.GitDir) {
		from, err := w.ForkPoint(ctx, git.At(w.Clone), tip)
		if err != nil {
			return Change{}, err
		}
		return diff(ctx, git.At(w.Clone), withPatch, from, tip)
	}
	from, err := w.ForkPoint(ctx, w.Git(), "HEAD")
	if err != nil {
		return Change{}, err
	}
	s, err := newScratch(w.Git(), loc.GitDir)
	if err != nil {
		return Change{}, err
	}
	defer s.close()
	objects := filepath.Join(s.dir, "objects")
	if err := os.MkdirAll(filepath.Join(objects, "info"), 0o700); err != nil {
		return Change{}, err
	}
	if err := os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(filepath.Join(loc.CommonDir, "objects")+"\n"), 0o600); err != nil {
		return Change{}, err
	}
	s.Repo = s.WithEnv("GIT_OBJECT_DIRECTORY=" + objects)
	if err := s.stageAll(ctx); err != nil {
		return Change{}, err
	}
	return diff(ctx, s.Repo, withPatch, "--cached", from)
}

// ForkPoint is where the thread's own work begins: its start, unless it has merged a later base since.
func (w Worktree) ForkPoint(ctx context.Context, repo git.Repo, tip string) (string, error) {
	base, err := repo.MergeBase(ctx, w.Base, tip)
	if err != nil || base == "" || base == w.Start { // a base that was deleted still leaves the start
		return w.Start, ctx.Err()
	}
	// The start is ahead of the base where it holds predecessors' work that has not landed.
	if older, err := repo.IsAncestor(ctx, base, w.Start); older || err != nil {
		return w.Start, err
	}
	return base, nil
}

func diff(ctx context.Context, repo git.Repo, withPatch bool, between ...string) (Change, error) {
	args := func(format ...string) []string {
		return slices.Concat([]string{"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative"}, format, between, []string{"--"})
	}
	var change Change
	rows, err := repo.Fields(ctx, args("--numstat", "-z", "--no-renames")...)
	for _, row := range rows {
		if f := strings.SplitN(row, "\t", 3); len(f) == 3 {
			file := FileChange{Path: f[2], Binary: f[0] == "-"}
			file.Added, _ = strconv.Atoi(f[0])
			file.Removed, _ = strconv.Atoi(f[1])
			change.Files = append(change.Files, file)
		}
	}
	if err == nil && withPatch {
		change.Patch, err = repo.Pipe(ctx, nil, args("--src-prefix=a/", "--dst-prefix=b/")...)
	}
	return change, err
}

// Uncommitted lists the files that differ from the worktree's head, untracked ones too.
func (w Worktree) Uncommitted(ctx context.Context) ([]string, error) {
	gitDir, ok := w.gitDir()
	if !ok {
		return nil, nil
	}
	rows, err := w.Git().Fields(ctx, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
	files := readCopied(gitDir)
	var names []string
	for _, row := range rows {
		if _, isCopy := files[row[3:]]; !isCopy {
			names = append(names, row[3:])
		}
	}
	return names, err
}
