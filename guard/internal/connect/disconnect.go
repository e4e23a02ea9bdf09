package connect

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agents/guard/internal/disk"
	"agents/internal/atomicfile"
	"agents/internal/git"
	"agents/internal/jsonedit"
	"agents/threads"
)

// Disconnect undoes Connect, and reports whether there was anything to undo.
// What all checkouts of the repository share goes with the last of them.
func Disconnect(ctx context.Context, loc git.Location) (result Result, was bool, err error) {
	j, err := loadJournal(loc)
	if err != nil || !slices.Contains(j.Folders, loc.Top) {
		if err == nil && len(j.Folders) == 0 { // a killed call may have left it
			atomicfile.RemoveEmpty(filepath.Dir(journalPath(loc)))
		}
		return result, false, err
	}
	if j.has(loc.Top + "/" + museManifest()) {
		result.Notes = removeMuse(ctx, loc.Top)
	}
	j.Folders = slices.DeleteFunc(j.Folders, func(folder string) bool { return folder == loc.Top || !disk.Real().Exists(folder) })
	var kept []*edit
	for _, e := range j.Edits {
		if len(j.Folders) > 0 && e.Folder != loc.Top {
			kept = append(kept, e)
			continue
		}
		atomicfile.Sweep(filepath.Dir(e.Path))
		if err := e.undo(func(line string) bool { return threadsNeed(loc, line) }); err != nil {
			return result, true, err
		}
		if name, inside := strings.CutPrefix(e.Path, loc.Top+"/"); inside && !disk.Within(e.Path, loc.CommonDir) {
			result.Files = append(result.Files, name)
		}
	}
	slices.Sort(j.Dirs)
	for _, dir := range slices.Backward(j.Dirs) {
		atomicfile.RemoveEmpty(dir) // it stays if it holds something of the user's
	}
	if j.Edits = kept; len(j.Folders) > 0 {
		return result, true, j.save(loc)
	}
	return result, true, atomicfile.RemoveAll(filepath.Dir(journalPath(loc)))
}

// threadsNeed reports whether a line of info/exclude also hides a file in a thread's worktree.
func threadsNeed(loc git.Location, line string) bool {
	gitDirs, _ := os.ReadDir(filepath.Join(loc.CommonDir, "worktrees"))
	return strings.HasPrefix(line, "/") && slices.ContainsFunc(gitDirs, func(e os.DirEntry) bool {
		gitDir := filepath.Join(loc.CommonDir, "worktrees", e.Name())
		_, marked := threads.ReadMark(gitDir)
		link, _ := disk.Real().Read(filepath.Join(gitDir, "gitdir"))
		return marked && disk.Real().Exists(filepath.Dir(disk.Join(gitDir, strings.TrimSpace(link)))+strings.TrimSpace(line))
	})
}

// undo takes our part out of the file. keep spares some of its Lines.
func (e *edit) undo(keep func(line string) bool) error {
	current, exists := disk.Real().Read(e.Path)
	rest, before := current, string(e.Before)
	var err error
	switch {
	case !exists:
	case e.After != nil && current == string(e.After) && !slices.ContainsFunc(e.Lines, keep):
		rest = before
	case e.List != nil:
		if rest, err = jsonedit.Remove(rest, e.List, isOurs); err == nil {
			rest, err = jsonedit.Prune(rest, before, e.List)
		}
	case e.Keys != nil:
		if rest, err = jsonedit.Remove(rest, nil, func(v *jsonedit.Value) bool { return e.Keys[v.Key] == v.Text() }); err == nil {
			rest, err = jsonedit.Prune(rest, before, nil)
		}
	case e.Lines != nil:
		for _, line := range slices.DeleteFunc(slices.Clone(e.Lines), keep) {
			rest = strings.Replace(rest, line, "", 1)
		}
	default:
		rest = ""
	}
	switch {
	case err != nil:
		return unreadable(e.Path, err)
	case e.Aside != "" && (rest == "" || rest == shebang+chain(e.Aside)):
		if err := atomicfile.Rename(e.Aside, e.Path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	case exists && e.Made && (rest == "" || rest == shebang):
		return atomicfile.Remove(e.Path)
	case rest != current:
		return atomicfile.Write(e.Path, []byte(rest), modeOf(e.Path, e.Mode))
	}
	return nil
}
