package filetree

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"agents/internal/testsupport/testrig"
)

func TestAWatchlistTellsOfItsOwnFilesAlone(t *testing.T) {
	for name, unchanged := range map[string]bool{
		"file": false, "missing": false, "refs/ours": false, "refs/missing": false, "other": true, "refs/other": true,
	} {
		dir := testrig.TempDir(t)
		testrig.Write(t, filepath.Join(dir, "file"), "old")
		testrig.Write(t, filepath.Join(dir, "refs/ours"), "old")
		sources := Sources{Files: []string{filepath.Join(dir, "file"), filepath.Join(dir, "missing")}}
		sources.AddWithin(filepath.Join(dir, "refs"), "ours")
		sources.AddWithin(filepath.Join(dir, "refs"), "missing")

		Settle(dir)
		list := sources.Watch(time.Now())
		testrig.Write(t, filepath.Join(dir, "new"), "new")
		testrig.Must(t, os.Rename(filepath.Join(dir, "new"), filepath.Join(dir, name)))

		if list.Unchanged() != unchanged {
			t.Errorf("after a write to %s, Unchanged is %v", name, !unchanged)
		}
	}
}

func TestAFileThatChangedWhileItWasReadCountsAsChanged(t *testing.T) {
	path := filepath.Join(testrig.TempDir(t), "file")
	began := time.Now()
	testrig.Write(t, path, "new")

	if (Sources{Files: []string{path}}).Watch(began).Unchanged() {
		t.Error("it counts as unchanged")
	}
}
