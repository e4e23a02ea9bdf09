package remote

import (
	"context"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strings"

	"agents/internal/atomicfile"
	"agents/internal/git"
	"agents/threads"
)

// spool holds packs in a file with no name. It never fails a write, so that the frames after it are still read.
type spool struct {
	file *os.File
	size int64
	err  error
}

func (s *spool) Write(data []byte) (int, error) {
	if s.file == nil && s.err == nil {
		if s.file, s.err = os.CreateTemp("", "agents-pack"); s.err == nil {
			_ = atomicfile.Remove(s.file.Name())
		}
	}
	if s.err == nil {
		_, s.err = s.file.Write(data)
	}
	s.size += int64(len(data))
	return len(data), nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

// pack writes what the tips reach and the known commits do not. Those need not all be in repo.
func pack(ctx context.Context, repo git.Repo, to io.Writer, tips, known []string) error {
	known, err := commitsAmong(ctx, repo, known)
	if err != nil {
		return err
	}
	revisions := slices.Clone(tips)
	for _, commit := range known {
		revisions = append(revisions, "^"+commit)
	}
	return repo.Stream(ctx, lines(revisions), to, "pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout")
}

// commitsAmong returns, in full, those of the names that are commits of repo.
func commitsAmong(ctx context.Context, repo git.Repo, names []string) (commits []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	found, err := repo.Pipe(ctx, lines(names), "cat-file", "--batch-check=%(objecttype) %(objectname)")
	for line := range strings.Lines(found) {
		if commit, ok := strings.CutPrefix(strings.TrimSpace(line), "commit "); ok {
			commits = append(commits, commit)
		}
	}
	return commits, err
}

// unpack keeps a large pack whole and spreads a small one, as git's own fetch does.
func unpack(ctx context.Context, repo git.Repo, from io.Reader) error {
	var header [12]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return err
	}
	args := []string{"index-pack", "--stdin", "--fix-thin"}
	if objects := binary.BigEndian.Uint32(header[8:]); objects < 100 {
		args = []string{"unpack-objects", "-q"}
	}
	_, err := repo.Pipe(ctx, io.MultiReader(strings.NewReader(string(header[:])), from), args...)
	return err
}

// checkWhole fails unless repo has all that the commits reach. A transfer that was cut can leave a commit without its files.
func checkWhole(ctx context.Context, repo git.Repo, commits []string) error {
	_, err := repo.Pipe(ctx, lines(commits), "rev-list", "--objects", "--quiet", "--stdin", "--not", "--all")
	return err
}

func lines(words []string) io.Reader {
	var text strings.Builder
	for _, word := range words {
		if word != "" {
			text.WriteString(word + "\n")
		}
	}
	return strings.NewReader(text.String())
}

func listRefs(ctx context.Context, repo git.Repo, prefixes ...string) (map[string]string, error) {
	out, err := repo.Run(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname)"}, prefixes...)...)
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		name, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[name] = commit
	}
	return refs, err
}

// A thread's refs are refs/agents/KIND/SLUG/ID and what lies beneath. Two kinds are for carrying commits, and never travel.
const (
	kindSaved   = "saved"
	kindLead    = "lead"    // there: what the lead sent
	kindMachine = "machine" // here: what came back
)

func refOf(t *threads.Thread, kind, name string) string {
	return strings.Join([]string{"refs/agents", kind, string(t.Project), string(t.ID), name}, "/")
}

// kindOf returns "" for a ref that is not the thread's.
func kindOf(t *threads.Thread, ref string) string {
	if part := strings.Split(ref, "/"); len(part) >= 5 && strings.HasPrefix(ref, "refs/agents/") && part[3] == string(t.Project) && part[4] == string(t.ID) {
		return part[2]
	}
	return ""
}

// travels reports whether a ref holds work of the thread, and so belongs in the lead's clone.
func travels(t *threads.Thread, ref string) bool {
	return ref == git.BranchRef(t.Checkout.Branch) || !slices.Contains([]string{"", kindLead, kindMachine}, kindOf(t, ref))
}
