package git

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"

	"agents/internal/smallfile"
)

// Reader reads refs and commits in this process, so that a status needs no process for each thread.
// What it cannot read there it asks of the program. It is meant for one look, by one goroutine.
type Reader struct {
	repo      Repo
	commonDir string
	objects   *objects // nil where the repository has another hash, or keeps its refs in a table

	packed     map[string]string
	packedFile fs.FileInfo // as it was when read
	gains      map[[2]string]map[string]bool
}

// NewReader reads the repository whose checkout has its top at clone.
func NewReader(clone string) (*Reader, error) {
	loc, err := LocateClone(clone)
	if err != nil {
		return nil, err
	}
	r := &Reader{repo: At(clone), commonDir: loc.CommonDir, gains: map[[2]string]map[string]bool{}}
	raw, err := os.ReadFile(filepath.Join(loc.CommonDir, "config"))
	conf := strings.ToLower(string(raw))
	if err == nil && !strings.Contains(conf, "objectformat") && !strings.Contains(conf, "refstorage") {
		r.objects = &objects{dir: filepath.Join(loc.CommonDir, "objects"), commits: map[string]*commit{}}
	}
	return r, nil
}

// Refs resolves full ref names to commits. A ref that does not exist is left out.
func (r *Reader) Refs(ctx context.Context, names ...string) (map[string]string, error) {
	if r.objects == nil {
		return r.repo.ListRefs(ctx, names...)
	}
	refs := make(map[string]string, len(names))
	var notLoose []string
	for _, name := range names {
		if refs[name] != "" {
			continue
		}
		switch hash, loose := readLoose(r.LooseFile(name)); {
		case !loose:
			notLoose = append(notLoose, name)
		case plumbing.IsHash(hash):
			refs[name] = hash
		default: // it names another ref, or cannot be read
			return r.repo.ListRefs(ctx, names...)
		}
	}
	// After the loose ones, since git packs a ref before it deletes that file.
	if len(notLoose) > 0 && r.readPackedRefs() != nil {
		return r.repo.ListRefs(ctx, names...)
	}
	for _, name := range notLoose {
		if hash := r.packed[name]; hash != "" {
			refs[name] = hash
		}
	}
	return refs, nil
}

// LooseFile is the file that a ref has until it is packed.
func (r *Reader) LooseFile(ref string) string { return r.commonDir + "/" + ref }

// PackedFile holds the refs that have no file of their own.
func (r *Reader) PackedFile() string { return filepath.Join(r.commonDir, "packed-refs") }

// InFiles reports whether those two files alone say where a ref is.
func (r *Reader) InFiles(ref string) bool {
	hash, loose := readLoose(r.LooseFile(ref))
	return r.objects != nil && (!loose || plumbing.IsHash(hash))
}

// ReadRef returns the commit of one ref of a clone, read in process. It is "" for a ref that does not exist.
func ReadRef(ctx context.Context, clone, ref string) (string, error) {
	reader, err := NewReader(clone)
	if err != nil {
		return "", err
	}
	refs, err := reader.Refs(ctx, ref)
	return refs[ref], err
}

// readLoose returns what can be read of a ref's own file, and whether there may be one.
func readLoose(path string) (content string, loose bool) {
	raw, err := smallfile.Read(path)
	none := errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR)
	return strings.TrimSpace(string(raw)), !none
}

// readPackedRefs reads that file again only once git has replaced it.
func (r *Reader) readPackedRefs() error {
	path := r.PackedFile()
	now, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		r.packed = nil
		r.packedFile = nil
		return nil
	}
	if err != nil {
		return err
	}
	was := r.packedFile
	if was != nil && os.SameFile(was, now) && was.ModTime().Equal(now.ModTime()) && was.Size() == now.Size() {
		return nil
	}

	raw, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	r.packed = parseRefs(string(raw))
	r.packedFile = now
	return nil
}

// Ahead counts the commits of head that are in neither base nor start, the commit that head began from.
func (r *Reader) Ahead(ctx context.Context, head, base, start string) (int, error) {
	if head == start || head == base {
		return 0, nil
	}
	if seen := map[string]bool{}; r.objects != nil && r.walk(base, start, seen) {
		if inBase := len(seen); r.walk(head, start, seen) {
			return len(seen) - inBase, nil
		}
	}
	out, err := r.repo.Run(ctx, "rev-list", "--count", head, "^"+base, "^"+start, "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}

// StillAhead is Ahead for a head that was so many ahead of an earlier base. It reads what the base has gained
// since, once for all heads, and not its whole history since each one's start.
func (r *Reader) StillAhead(ctx context.Context, head, base, start, earlier string, was int) (int, error) {
	if head == start || head == base {
		return 0, nil
	}
	gained := r.gained(ctx, earlier, base)
	own := map[string]bool{}
	if gained == nil || was > 0 && (r.objects == nil || !r.walk(head, start, own)) {
		return r.Ahead(ctx, head, base, start)
	}
	for commit := range own {
		if gained[commit] {
			was--
		}
	}
	return was, nil
}

// Gained counts the commits that to has and from lacks. It reports false unless to has all of from.
func (r *Reader) Gained(ctx context.Context, from, to string) (count int, ok bool) {
	commits := r.gained(ctx, from, to)
	return len(commits), commits != nil
}

// gained returns the commits that to has and from lacks, or nil unless to has all of from.
func (r *Reader) gained(ctx context.Context, from, to string) map[string]bool {
	commits, known := r.gains[[2]string{from, to}]
	if known {
		return commits
	}
	commits = map[string]bool{}
	if r.objects == nil || !r.walk(to, from, commits) {
		out, err := r.repo.Run(ctx, "rev-list", "--left-right", from+"..."+to, "--")
		clear(commits)
		for _, line := range strings.Fields(out) {
			commits[line[1:]] = true
		}
		if err != nil || strings.Contains(out, "<") {
			commits = nil
		}
	}
	r.gains[[2]string{from, to}] = commits
	return commits
}

// walk adds to seen the commits from tip back to start. It gives up on any path that does not end at start,
// so that a count never rests on commit dates.
func (r *Reader) walk(tip, start string, seen map[string]bool) bool {
	floor := r.objects.commit(start)
	const most = 2000
	for next := []string{tip}; floor != nil && len(next) > 0; next = next[1:] {
		if next[0] == start || seen[next[0]] {
			continue
		}
		c := r.objects.commit(next[0])
		if c == nil || len(c.parents) == 0 || c.seconds < floor.seconds || len(seen) > most {
			return false
		}
		seen[next[0]] = true
		next = append(next, c.parents...)
	}
	return floor != nil
}

// Back returns the commit that is steps before head, if no merge lies on the way.
func (r *Reader) Back(head string, steps int) (commit string, ok bool) {
	if r.objects == nil {
		return "", false
	}
	for range steps {
		c := r.objects.commit(head)
		if c == nil || len(c.parents) != 1 {
			return "", false
		}
		head = c.parents[0]
	}
	return head, true
}

// Changed lists, sorted, the paths that differ between two commits. A renamed file is there under both names.
func (r *Reader) Changed(ctx context.Context, from, to string) (paths []string, err error) {
	if r.objects == nil || !r.changed(from, to, &paths) {
		paths, err = r.repo.ChangedFiles(ctx, from, to)
	}
	slices.Sort(paths)
	return paths, err
}

func (r *Reader) changed(from, to string, paths *[]string) bool {
	var tops [2]entry
	for i, hash := range []string{from, to} {
		c := r.objects.commit(hash)
		if c == nil {
			return false
		}
		tree, _ := hex.DecodeString(c.tree)
		tops[i] = entry{folderMode, string(tree)}
	}
	return r.objects.changed("", tops[0], tops[1], paths)
}
