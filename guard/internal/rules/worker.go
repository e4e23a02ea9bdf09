package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"agents/allowlist"
	"agents/guard/internal/argv"
	"agents/guard/internal/call"
	"agents/guard/internal/disk"
	"agents/threads"
)

func (j *judge) workerAuthority() {
	for _, c := range j.call.Commands {
		switch c.Name {
		case "agents":
			helps := argv.Parse(c.Args, "--text --confirm --evidence --goal").Has("-h --help")
			if verb, ok := allowlist.Find(c.Args...); ok && !verb.Worker && !helps {
				j.refuse(WorkerAuthority+"/verb", c, "is for the lead, not for a worker",
					`Ask the lead: agents report --status blocked --text "what you need".`)
			}
		case "tmux":
			if j.drivesThreads(c) {
				j.refuse(WorkerAuthority+"/tmux", c, "drives the tmux server that the threads run on",
					"Use a server of your own, as in tmux -L <name>; to reach another thread, ask the lead.")
			}
		}
	}
}

func (j *judge) drivesThreads(c call.Command) bool {
	a := argv.Leading(c.Args, "-L -S -f -c -T")
	current, overridden := c.Env["TMUX"]
	switch name, socket := a.Value("-L"), a.Value("-S"); {
	case a.Has("-V -h"):
		return false
	case socket != "":
		socket = j.Disk.Resolve(disk.Join(c.Dir, socket))
		if socket != j.Socket && !strings.HasSuffix(socket, "/tmux-"+strconv.Itoa(os.Getuid())+"/default") {
			return false
		}
	case name != "":
		if name != "default" && name != filepath.Base(j.Socket) || c.Env["TMUX_TMPDIR"] != "" {
			return false
		}
	case overridden && current == "" && c.Env["TMUX_TMPDIR"] != "":
		return false
	}
	starts := true
	for _, word := range a.Operands {
		if starts && !tmuxLooks(word) {
			return true
		}
		starts = strings.HasSuffix(word, ";")
	}
	return len(a.Operands) == 0
}

func tmuxLooks(verb string) bool {
	return strings.HasPrefix(verb, "list-") || strings.HasPrefix(verb, "show") ||
		argv.In(verb, "ls lsw lsp lsc has has-session capture-pane capturep display display-message info")
}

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
	for _, c := range j.call.Commands {
		if c.Name != "git" {
			continue
		}
		// The folder that a clone or a new repository goes to is a change of its own.
		if g := argv.ParseGit(c); !g.ReadsOnly() && (!argv.In(g.Sub, "clone init") || len(g.Operands) == 0) {
			refuse(j.Disk.Resolve(g.Dir), "`git "+g.Sub+"`")
			refuse(j.Disk.Resolve(g.GitDir), "`git "+g.Sub+"`")
		}
	}
}

// trespass names the rule that a worker breaks by writing at path, and says whose place that is.
func (j *judge) trespass(path string) (name, whose string) {
	// The innermost checkout decides, but a submodule belongs to the one around it.
	for loc, ok := j.checkout(path); ok; loc, ok = j.checkout(filepath.Dir(loc.Top)) {
		if mark, marked := threads.ReadMark(loc.GitDir); marked && j.isOwn(mark) {
			return "", ""
		} else if marked {
			return "other-thread", "the worktree of thread " + string(mark.Thread)
		}
		if !loc.Linked() {
			isClone := j.Here.Linked() && loc.CommonDir == j.Here.CommonDir
			for gitDir, mark := range marks(loc.CommonDir) {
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
	mailbox := threads.FolderOf(j.Own, j.Worker.Project, j.Worker.Thread).Mailbox()
	if disk.Within(path, j.Own.State) && !disk.Within(path, mailbox) {
		return "state", "the state folder of agents"
	}
	return "", ""
}
