package rules

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agents/guard/internal/argv"
	"agents/guard/internal/call"
	"agents/guard/internal/disk"
)

// destroyedFiles finds the trees that a call removes and the disks that it overwrites.
func (j *judge) destroyedFiles() {
	add := func(name string, t target, doing, lost string) {
		what, fix := harm(name)
		summary := fmt.Sprintf("%s %s %s.", doing, t.real, strings.TrimSpace(what+" "+lost))
		j.add(Finding{Rule: Destructive + "/" + name, Path: t.real, Excerpt: j.call.Script, Summary: summary, Fix: Fix{Summary: fix}})
	}
	for _, t := range j.targets {
		switch {
		case !t.Link && isDisk(t.real):
			add("device", t, "Writing to", "")
		case t.Op == call.Delete && filepath.Base(t.real) == call.Untracked:
			add("clean", t, "Removing", "")
		case t.Op == call.Delete && t.Tree:
			if lost := j.irreplaceable(t.real); lost != "" {
				add("rm", t, "Removing", lost)
			}
		}
	}
}

func isDisk(path string) bool {
	name, ok := strings.CutPrefix(path, "/dev/")
	return ok && slices.ContainsFunc(strings.Fields("sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper/ loop nbd"),
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// irreplaceable says what removing a whole tree would destroy, or "" if that is the project's or scratch.
func (j *judge) irreplaceable(path string) string {
	if dir, name := filepath.Split(path); argv.In(name, "* .* ** .[!.]* .??*") && dir != "" { // all that is in it
		path = filepath.Clean(strings.TrimSuffix(dir, "**/"))
	}
	loc, inCheckout := j.checkout(path)
	_, rest, inGitDir := strings.Cut(path+"/", "/.git/")
	part, _, _ := strings.Cut(rest, "/")
	switch {
	case !filepath.IsAbs(path) || j.isScratch(path) && !disk.Within(j.Root, path) && !disk.Within(j.Home, path):
		return ""
	case disk.Within(j.Home, path):
		return "the home folder"
	case inCheckout && loc.Top == path || disk.Within(j.Root, path):
		return "a repository with its uncommitted work"
	case inGitDir && (part == "" || argv.In(part, "objects refs logs worktrees modules")) && !strings.HasSuffix(path, ".lock"):
		return "a repository's history"
	case j.Relative(path) != "":
		return ""
	}
	return "files outside the project and the temp folder"
}

// isScratch reports whether path lies in a temp folder. A home, a repository or
// what lies beside this home or project is no scratch for being there.
func (j *judge) isScratch(path string) bool {
	if _, inCheckout := j.checkout(path); inCheckout {
		return false
	}
	return slices.ContainsFunc(j.Temp, func(temp string) bool {
		if path == temp || !disk.Within(path, temp) || disk.Within(path, j.Home) && !disk.Within(temp, j.Home) {
			return false
		}
		return !slices.ContainsFunc([]string{filepath.Dir(j.Here.Main()), filepath.Dir(j.Home)}, func(around string) bool {
			return around != temp && disk.Within(around, temp) && disk.Within(path, around)
		})
	})
}
