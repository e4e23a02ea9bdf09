package rules

import (
	"fmt"
	"os"
	"path/filepath"

	"agents/guard/internal/argv"
	"agents/guard/internal/disk"
	"agents/internal/git"
	"agents/threads"
)

func (j *judge) workerBoundary() {
	asked := map[string]bool{}
	refuse := func(path, doer string) {
		if asked[path] {
			return
		}
		asked[path] = true
		if name, whose := j.trespass(path); name != "" {
			j.add(Finding{Rule: WorkerBoundary + "/" + name, Path: path, Excerpt: j.call.Script,
				Summary: fmt.Sprintf("%s would change %s: %s.", doer, whose, path),
				Fix:     Fix{Summary: "Make the change in your own worktree and commit it; the lead lands your branch."}})
		}
	}
	for _, t := range j.targets {
		refuse(t.real, "This")
	}
	for _, c := range j.commands {
		if c.Name != "git" {
			continue
		}
		// The folder that a clone or a new repository goes to is a change of its own.
		if g := c.git; !g.ReadsOnly() && (!argv.In(g.Sub, "clone init") || len(g.Operands) == 0) {
			refuse(j.Disk.Resolve(g.Dir), "`git "+g.Sub+"`")
			refuse(j.Disk.Resolve(g.GitDir), "`git "+g.Sub+"`")
		}
	}
}

// trespass names the rule that a worker breaks by writing at path, and says whose place that is.
func (j *judge) trespass(path string) (name, whose string) {
	// The innermost checkout decides, but a submodule belongs to the one around it.
	for loc, ok := j.checkout(path); ok; loc, ok = j.checkout(filepath.Dir(loc.Top)) {
		if mark := j.markOf(loc); mark != nil && j.isOwn(*mark) {
			return "", ""
		} else if mark != nil {
			return "other-thread", "the worktree of thread " + string(mark.Thread)
		}
		if !loc.Linked() {
			isClone := j.Here.Linked() && loc.CommonDir == j.Here.CommonDir
			for gitDir, mark := range j.marksOf(loc) {
				if j.isOwn(mark) && disk.Within(path, gitDir) {
					return "", ""
				}
				isClone = isClone || j.isOwn(mark) || mark.Project == j.Worker.Project
			}
			if isClone {
				return "clone", "the user's clone"
			}
		}
		if loc.Top == "/" {
			break
		}
	}
	if disk.Within(path, j.Own.State) && !disk.Within(path, threads.FolderOf(j.Own, j.Worker.Project, j.Worker.Thread).Mailbox()) {
		return "state", "the state folder of agents"
	}
	return "", ""
}

// marksOf returns the worker marks of a repository's worktrees, by git directory.
func (j *judge) marksOf(loc git.Location) map[string]threads.Mark {
	return j.marks.of(loc.CommonDir, func(commonDir string) map[string]threads.Mark {
		found := map[string]threads.Mark{}
		if commonDir == "" {
			return found
		}
		entries, _ := os.ReadDir(filepath.Join(commonDir, "worktrees"))
		for _, e := range entries {
			gitDir := filepath.Join(commonDir, "worktrees", e.Name())
			if mark, ok := threads.ReadMark(gitDir); ok {
				found[gitDir] = mark
			}
		}
		return found
	})
}

// markOf returns the worker mark of a checkout, or nil.
func (j *judge) markOf(loc git.Location) *threads.Mark {
	return j.mark.of(loc.GitDir, func(gitDir string) *threads.Mark {
		if mark, ok := threads.ReadMark(gitDir); ok {
			return &mark
		}
		return nil
	})
}

// isOwn reports whether a mark is the calling worker's.
func (j *judge) isOwn(mark threads.Mark) bool {
	return mark.Thread == j.Worker.Thread && (j.Worker.Project == "" || mark.Project == j.Worker.Project)
}
