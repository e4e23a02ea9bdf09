package worktree

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agents/internal/git"
	"agents/internal/text"
)

// Removal is what became of a worktree.
type Removal struct {
	// Saved is the ref that holds its uncommitted work, if it had any.
	Saved string `json:"saved,omitempty"`
	// Kept says why it is still there.
	Kept string `json:"kept,omitempty"`
	// Ignored are the files that went with it because git ignores them.
	Ignored []string `json:"ignored,omitempty"`
}

// Remove saves what is uncommitted and takes the worktree away, after teardown. If anything in it could not be
// saved whole, it stays.
func (w Worktree) Remove(ctx context.Context, teardown func() error) Removal {
	gitDir, ok := w.gitDir()
	if !ok {
		return w.clearRemains(ctx)
	}
	r := w.secure(ctx, gitDir)
	if r.Kept == "" && teardown != nil {
		if err := teardown(); err != nil {
			r.Kept = err.Error()
		} else if after := w.secure(ctx, gitDir); after.Saved != "" || after.Kept != "" { // it may have written files
			r.Saved, r.Kept = cmp.Or(after.Saved, r.Saved), after.Kept
		}
	}
	if r.Kept != "" {
		return r
	}
	ignored, err := w.Git().Fields(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err == nil {
		// In one step, so that a kill cannot leave half a worktree that looks like deleted files.
		err = os.Rename(w.Path, w.trash())
	}
	if err != nil {
		r.Kept = err.Error()
		return r
	}
	r.Ignored, r.Kept = ignored, w.clearRemains(ctx).Kept
	return r
}

func (w Worktree) trash() string { return w.Path + ".removing-" + w.Token }

// secure saves the worktree, and says what could not be.
func (w Worktree) secure(ctx context.Context, gitDir string) (r Removal) {
	var err error
	if r.Saved, err = w.save(ctx, w.Git(), gitDir, true); err == nil {
		r.Kept, err = w.unsavable(ctx, gitDir)
	}
	if err != nil {
		r.Kept = fmt.Sprintf("its work could not be saved: %v", err)
	}
	return r
}

// unsavable names what a commit cannot hold.
func (w Worktree) unsavable(ctx context.Context, gitDir string) (string, error) {
	if exists(filepath.Join(gitDir, "locked")) && !w.lockedByUs(gitDir) {
		return "it is locked; `git worktree unlock` frees it", nil
	}
	for _, op := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick"},
	} {
		if exists(filepath.Join(gitDir, op[0])) {
			return fmt.Sprintf("it is in the middle of a %s; finish or abort that there", op[1]), nil
		}
	}
	if changed := readCopied(gitDir).changed(w.Path); len(changed) > 0 {
		return "copied files were changed: " + text.Clip(text.Join(changed), 200), nil
	}
	s := scratch{Repo: w.Git()}
	_, repos, err := s.untracked(ctx)
	if err != nil || len(repos) > 0 {
		return "it holds a repository of its own: " + text.Join(repos), err
	}
	return unsavedSubmodule(ctx, w.Path, "")
}

// unsavedSubmodule looks for work inside submodules, whose repositories go with the worktree.
func unsavedSubmodule(ctx context.Context, top, under string) (string, error) {
	entries, err := git.At(filepath.Join(top, under)).Fields(ctx, "ls-files", "-z", "--stage")
	for _, entry := range entries {
		mode, name, _ := strings.Cut(entry, "\t")
		if !strings.HasPrefix(mode, "160000 ") {
			continue
		}
		name = filepath.Join(under, name)
		dir := filepath.Join(top, name)
		if _, ok := git.LocateTop(dir); !ok {
			if files, _ := os.ReadDir(dir); len(files) > 0 {
				return "there are files in the folder of submodule " + name, nil
			}
			continue
		}
		for _, args := range [][]string{
			{"status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"},
			{"log", "-g", "--all", "--format=%H", "--grep-reflog=^commit", "--grep-reflog=^WIP on", "--grep-reflog=^On "},
		} {
			out, err := git.At(dir).Run(ctx, args...)
			if err == nil && out != "" && args[0] == "log" { // commits were made here: were they pushed?
				out, err = git.At(dir).Pipe(ctx, strings.NewReader(out+"\n"), "rev-list", "-1", "--stdin", "--not", "--remotes")
			}
			if err != nil || out != "" {
				return "submodule " + name + " has changes or commits of its own", err
			}
		}
		if why, err := unsavedSubmodule(ctx, top, name); why != "" || err != nil {
			return why, err
		}
	}
	return "", err
}

// clearRemains removes what is left once the folder itself is gone, by our hand or another's.
func (w Worktree) clearRemains(ctx context.Context) (r Removal) {
	if w.CheckFree() != nil {
		return Removal{Kept: "it is not a worktree with our mark: it was replaced, or its repository was moved"}
	}
	clone, release, err := w.lockRegistry(ctx)
	if err == nil {
		if gitDir, ok := w.registration(clone); ok && exists(w.trash()) {
			err = os.RemoveAll(gitDir) // saved before it was renamed
		} else if ok {
			r.Saved, err = w.forget(ctx, gitDir)
		}
		release()
	}
	if err == nil {
		err = removeTree(w.trash())
	}
	if err != nil {
		r.Kept = err.Error()
	}
	return r
}

// removeTree also gets through read-only folders, such as a module cache has.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Tidy removes the project's folder of worktrees, and the one above it that we named, if they are empty.
func (w Worktree) Tidy() {
	project := filepath.Dir(w.Path)
	if os.Remove(project) == nil && filepath.Dir(project) == DefaultRoot(w.Clone) {
		_ = os.Remove(filepath.Dir(project))
	}
}

// DefaultRoot is where a repository's worktrees go unless config.toml says otherwise.
func DefaultRoot(clone string) string { return clone + "-threads" }
