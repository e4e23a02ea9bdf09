package threads

import (
	"encoding/json"
	"os"
	"path/filepath"

	"agents/internal/atomicfile"
)

// MarkName is the mark's file, in the worktree's own git directory, where `git status` does not look.
const MarkName = "agents-worker.json"

// Mark says whose worktree this is.
type Mark struct {
	Worker
	Branch string `json:"branch"`
	Clone  string `json:"clone"`
	Token  string `json:"token"`
}

// ReadMark reads the mark in a worktree's git directory.
func ReadMark(gitDir string) (Mark, bool) {
	var m Mark
	raw, err := os.ReadFile(filepath.Join(gitDir, MarkName))
	return m, err == nil && json.Unmarshal(raw, &m) == nil
}

// Write puts the mark in a worktree's git directory.
func (m Mark) Write(gitDir string) error {
	raw, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(gitDir, MarkName), raw, 0o644)
}
