//go:build race

package build

import (
	"os"
	"path/filepath"
	"syscall"

	"agents/internal/fspath"
)

// raceLog is where the tests want reports of races. They set it when they link the program.
var raceLog string

// The detector takes its options only from the environment that a process starts with, and launchers, runners and
// hooks get theirs from tmux, sshd or an engine. So each process starts itself again with them.
func init() {
	options := "atexit_sleep_ms=0"
	if fspath.Exists(filepath.Dir(raceLog)) { // a sandbox lacks the folder, and reports on standard error
		options += " log_path='" + raceLog + "'"
	}
	if raceLog == "" || os.Getenv("GORACE") == options {
		return
	}
	self, _ := os.Executable()
	_ = os.Setenv("GORACE", options)
	panic(syscall.Exec(self, os.Args, os.Environ()))
}
