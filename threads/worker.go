package threads

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"agents/internal/atomicfile"
	"agents/internal/config"
	"agents/internal/proc"
)

// The variables that mark every process of a run, and of a landing's test, so that one which leaves its parent can
// still be found.
const (
	RunVariable     = "AGENTS_RUN"
	LandingVariable = "AGENTS_LANDING"
)

// Worker is a caller that runs inside a thread. A name that is missing or malformed is empty.
type Worker struct {
	Project Slug `json:"project"`
	Thread  ID   `json:"thread"`
}

// LandingTests is who a project's landing tests run as, and who owns their worktrees. The tests are a worker's code,
// so they get no more say than a worker. No thread can have this name.
func LandingTests(slug Slug) Worker { return Worker{Project: slug, Thread: "_landing"} }

// String is how receipts and events name it.
func (w Worker) String() string { return "worker " + string(w.Thread) }

// registration ties a launcher's process to its thread.
type registration struct {
	Worker
	Launcher proc.ID `json:"launcher"`
}

func registrationFile(home config.Home, pid int) string {
	return filepath.Join(LaunchersFolder(home), strconv.Itoa(pid))
}

// LaunchersFolder has a file for each launcher that runs.
func LaunchersFolder(home config.Home) string { return filepath.Join(home.State, "launchers") }

// Register makes every descendant of this process count as w, whatever it does to its environment.
func (w Worker) Register(home config.Home) (leave func(), err error) {
	raw, err := json.Marshal(registration{Worker: w, Launcher: proc.Self()})
	if err != nil {
		return nil, err
	}
	path := registrationFile(home, os.Getpid())
	return func() { _ = atomicfile.Remove(path) }, atomicfile.WriteUnsynced(path, raw, 0o600)
}

// Unregister clears the enrolment of a launcher that was killed. pid is 0 where that was never seen alive.
func (w Worker) Unregister(home config.Home, pid int) {
	paths := []string{registrationFile(home, pid)}
	if dir := filepath.Dir(paths[0]); pid == 0 {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	atomicfile.Sweep(filepath.Dir(paths[0]))
	for _, path := range paths {
		var e registration
		if raw, _ := os.ReadFile(path); json.Unmarshal(raw, &e) == nil && e.Worker == w {
			_ = atomicfile.Remove(path)
		}
	}
}

// CurrentWorker reports whether this process descends from a thread's pane or has AGENTS_THREAD set.
// It needs neither tmux nor the store.
func CurrentWorker(home config.Home) (Worker, bool) {
	if w, found := registeredAncestor(home); found {
		return w, true
	}

	var w Worker
	if slug, err := ParseSlug(os.Getenv("AGENTS_PROJECT")); err == nil {
		w.Project = slug
	}
	if id, err := ParseID(os.Getenv("AGENTS_THREAD")); err == nil {
		w.Thread = id
	}
	return w, os.Getenv("AGENTS_THREAD") != ""
}

// AnyLauncher reports false only where it is known that no launcher runs on this machine.
func AnyLauncher(home config.Home) bool {
	folder, err := os.Open(LaunchersFolder(home))
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer folder.Close()
	_, err = folder.Readdirnames(1)
	return !errors.Is(err, io.EOF)
}

// registeredAncestor returns the worker whose launcher this process descends from, if there is one.
func registeredAncestor(home config.Home) (Worker, bool) {
	// Where no thread runs, the guard's hook is spared the walk.
	if !AnyLauncher(home) {
		return Worker{}, false
	}

	for ancestor := range proc.Ancestors() {
		var e registration
		raw, err := os.ReadFile(registrationFile(home, ancestor.PID))
		if err == nil && json.Unmarshal(raw, &e) == nil && e.Launcher == ancestor.ID {
			return e.Worker, true
		}
	}
	return Worker{}, false
}
