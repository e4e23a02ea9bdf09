package worktree

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"agents/internal/git"
)

// addSubmodules checks out the submodules of dir, whose twin in the user's clone is source.
// One that cannot be had is a note, since most work can go on without it.
func (w Worktree) addSubmodules(ctx context.Context, source, dir string) (notes []string) {
	if !exists(filepath.Join(dir, ".gitmodules")) {
		return nil
	}
	entries, _ := git.At(dir).Fields(ctx, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	for _, entry := range entries {
		key, path, _ := strings.Cut(entry, "\n")
		if !filepath.IsLocal(path) {
			continue
		}
		if err := w.addSubmodule(ctx, source, dir, strings.TrimSuffix(key, ".path"), path); err != nil {
			notes = append(notes, fmt.Sprintf("submodule %s is not checked out: %v", path, err))
			continue
		}
		notes = append(notes, w.addSubmodules(ctx, filepath.Join(source, path), filepath.Join(dir, path))...)
	}
	return notes
}

// addSubmodule clones from the user's own copy where there is one: that needs no network, and has their unpushed commits.
func (w Worktree) addSubmodule(ctx context.Context, source, dir, section, path string) error {
	repo, twin := git.At(dir).WithEnv("GIT_LITERAL_PATHSPECS=1"), filepath.Join(source, path)
	update := []string{"submodule", "--quiet", "update", "--checkout", "--", path}
	if _, ok := git.LocateTop(twin); ok {
		_, err := repo.WithEnv("GIT_CONFIG_COUNT=2",
			"GIT_CONFIG_KEY_0=protocol.file.allow", "GIT_CONFIG_VALUE_0=always",
			"GIT_CONFIG_KEY_1="+section+".url", "GIT_CONFIG_VALUE_1="+twin).Run(ctx, update...)
		if _, cloned := git.LocateTop(filepath.Join(dir, path)); cloned {
			if origin, err := git.At(twin).Run(ctx, "config", "remote.origin.url"); err == nil {
				_, _ = git.At(filepath.Join(dir, path)).Run(ctx, "config", "remote.origin.url", origin)
			}
		}
		if err == nil {
			return nil
		}
	}
	_, release, err := w.lockRegistry(ctx)
	if err != nil {
		return err
	}
	_, err = repo.Run(ctx, "submodule", "--quiet", "init", "--", path)
	release()
	if err == nil {
		_, err = repo.Run(ctx, update...)
	}
	return err
}
