package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"agents/internal/atomicfile"
	"agents/internal/git"
)

// scratch is a copy of a worktree's index, so that we can stage files without the worker seeing it.
type scratch struct {
	git.Repo
	dir    string // a temporary folder
	close  func()
	copied copied
}

func newScratch(repo git.Repo, gitDir string) (*scratch, error) {
	dir, remove, err := atomicfile.TempDir()
	if err != nil {
		return nil, err
	}
	from, to := filepath.Join(gitDir, "index"), filepath.Join(dir, "index")
	s := &scratch{Repo: repo.WithEnv("GIT_INDEX_FILE=" + to), dir: dir, close: remove, copied: readCopied(gitDir)}
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	var raw []byte
	if err == nil {
		raw, err = os.ReadFile(from)
	}
	if err == nil { // git distrusts its record of any file as new as the index, so the copy must not look newer
		err = errors.Join(os.WriteFile(to, raw, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// untracked lists the files that git neither tracks nor ignores, less those that were copied in, which may be
// secrets. A nested repository is listed apart.
func (s *scratch) untracked(ctx context.Context) (files, repos []string, err error) {
	names, err := s.Fields(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	for _, name := range names {
		if strings.HasSuffix(name, "/") {
			repos = append(repos, name)
		} else if _, isCopy := s.copied[name]; !isCopy {
			files = append(files, name)
		}
	}
	return files, repos, err
}

// stageAll makes the index match the files, even those that git was told not to look at.
func (s *scratch) stageAll(ctx context.Context) error {
	entries, err := s.Fields(ctx, "ls-files", "-z", "-v")
	if err != nil {
		return err
	}
	var hidden []string
	for _, entry := range entries {
		if tag, name := rune(entry[0]), entry[2:]; (tag == 'S' || unicode.IsLower(tag)) && exists(filepath.Join(s.Dir, name)) {
			hidden = append(hidden, name)
		}
	}
	for _, flag := range []string{"--no-assume-unchanged", "--no-skip-worktree"} {
		if err := s.updateIndex(ctx, hidden, flag); err != nil {
			return err
		}
	}
	if _, err := s.Run(ctx, "add", "--update", "--sparse"); err != nil {
		return err
	}
	files, _, err := s.untracked(ctx)
	if err != nil {
		return err
	}
	return s.updateIndex(ctx, files, "--add", "--remove", "--replace")
}

func (s *scratch) updateIndex(ctx context.Context, names []string, flags ...string) error {
	if len(names) == 0 {
		return nil
	}
	_, err := s.Pipe(ctx, strings.NewReader(strings.Join(names, "\x00")+"\x00"),
		append(append([]string{"update-index"}, flags...), "-z", "--stdin")...)
	return err
}
