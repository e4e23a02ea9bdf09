package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"agents/internal/fault"
)

// Reader reads refs and commits in this process, so that a status needs no process for each thread.
// What go-git cannot read it asks of the program. It is meant for one look, by one goroutine.
type Reader struct {
	repo      Repo
	commonDir string
	storage   *filesystem.Storage // nil where the repository's format is beyond go-git
	commits   map[plumbing.Hash]*object.Commit
}

// NewReader reads the repository whose checkout has its top at clone.
func NewReader(clone string) (*Reader, error) {
	loc, ok := LocateTop(clone)
	if !ok {
		return nil, fault.New(fault.RepoMissing, "the repository %s is no longer there", clone).WithFix("move it back to that path")
	}
	r := &Reader{repo: At(clone), commonDir: loc.CommonDir, commits: map[plumbing.Hash]*object.Commit{}}
	raw, err := os.ReadFile(filepath.Join(loc.CommonDir, "config"))
	if conf := strings.ToLower(string(raw)); err == nil && !strings.Contains(conf, "objectformat") && !strings.Contains(conf, "refstorage") {
		r.storage = filesystem.NewStorage(osfs.New(loc.CommonDir), cache.NewObjectLRU(4*cache.MiByte))
	}
	return r, nil
}

// Refs resolves full ref names to commits. A ref that does not exist is left out.
func (r *Reader) Refs(ctx context.Context, names ...string) (map[string]string, error) {
	if r.storage != nil {
		if refs, ok := r.refsInProcess(names); ok {
			return refs, nil
		}
	}
	out, err := r.repo.Run(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname)"}, names...)...)
	refs := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		if name, commit, ok := strings.Cut(line, " "); ok {
			refs[name] = commit
		}
	}
	return refs, err
}

func (r *Reader) refsInProcess(names []string) (map[string]string, bool) {
	refs := make(map[string]string, len(names))
	for _, name := range names {
		if refs[name] != "" {
			continue
		}
		// go-git checks every folder on the way to a file, which for a hundred branches takes longer than asking tmux.
		raw, _ := os.ReadFile(filepath.Join(r.commonDir, name))
		if hash := strings.TrimSpace(string(raw)); plumbing.IsHash(hash) {
			refs[name] = hash
			continue
		}
		ref, err := r.storage.Reference(plumbing.ReferenceName(name))
		if errors.Is(err, plumbing.ErrReferenceNotFound) {
			continue
		}
		if err != nil || ref.Type() != plumbing.HashReference {
			return nil, false
		}
		refs[name] = ref.Hash().String()
	}
	return refs, true
}

// Ahead counts the commits of head that are in neither base nor start, the commit that head began from.
func (r *Reader) Ahead(ctx context.Context, head, base, start string) (int, error) {
	if head == start || head == base {
		return 0, nil
	}
	if r.storage != nil {
		seen := map[plumbing.Hash]bool{}
		if r.walk(base, start, seen) {
			if inBase := len(seen); r.walk(head, start, seen) {
				return len(seen) - inBase, nil
			}
		}
	}
	out, err := r.repo.Run(ctx, "rev-list", "--count", head, "^"+base, "^"+start, "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}

// walk adds to seen the commits from tip back to start. It gives up on any path that does not end at start,
// so that a count never rests on commit dates.
func (r *Reader) walk(tip, start string, seen map[plumbing.Hash]bool) bool {
	floor, err := r.commit(plumbing.NewHash(start))
	if err != nil {
		return false
	}
	const most = 2000
	for next := []plumbing.Hash{plumbing.NewHash(tip)}; len(next) > 0; next = next[1:] {
		if next[0] == floor.Hash || seen[next[0]] {
			continue
		}
		c, err := r.commit(next[0])
		if err != nil || len(c.ParentHashes) == 0 || c.Committer.When.Before(floor.Committer.When) || len(seen) > most {
			return false
		}
		seen[c.Hash] = true
		next = append(next, c.ParentHashes...)
	}
	return true
}

func (r *Reader) commit(hash plumbing.Hash) (*object.Commit, error) {
	if c, ok := r.commits[hash]; ok {
		return c, nil
	}
	c, err := object.GetCommit(r.storage, hash)
	if err != nil {
		return nil, fmt.Errorf("read commit %s: %w", hash, err)
	}
	r.commits[hash] = c
	return c, nil
}
