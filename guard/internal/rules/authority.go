package rules

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"agents/allowlist"
	"agents/guard/internal/argv"
	"agents/guard/internal/disk"
)

func (j *judge) workerAuthority() {
	for _, c := range j.commands {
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

func (j *judge) drivesThreads(c command) bool {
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
