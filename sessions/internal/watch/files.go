package watch

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"agents/internal/atomicfile"
)

// What the watcher keeps in a thread's folder.
const (
	bellFile         = "bell"
	signalsDir       = "signals"  // from the hooks
	outboxDir        = "outbox"   // from the lead
	messagesDir      = "messages" // the text of each message, and what became of it
	conversationFile = "conversation.json"
)

// ActivityFile is where the watcher of a lead keeps what a worker's would post.
const ActivityFile = "activity.json"

// NewID returns a short name for a message or a prompt.
func NewID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:7]) }

func writeJSON(path string, value any) error {
	raw, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomicfile.WriteUnsynced(path, raw, 0o600)
}

func readJSON[T any](path string) (value T, ok bool) {
	raw, err := os.ReadFile(path)
	ok = err == nil && json.Unmarshal(raw, &value) == nil
	return value, ok
}

// queued returns the paths of a folder's JSON files, oldest first.
func queued(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && strings.HasSuffix(name, ".json") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
