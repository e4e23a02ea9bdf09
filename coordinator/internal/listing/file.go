package listing

import (
	"bytes"
	"encoding/json"
	"hash/crc32"
	"os"
	"path/filepath"

	"agents/internal/atomicfile"
	"agents/internal/filetree"
)

// header is the file's first line. Each other line is a row.
type header struct {
	Basis   basis              `json:"basis"`
	Watched filetree.Watchlist `json:"watched"`
	// Sum is that of the rows, which a power cut may leave half written.
	Sum uint32 `json:"sum"`
}

var lineEnd = []byte("\n")

func (l lister) file() string {
	const name = "finished-rows"
	if l.slug == "" {
		return filepath.Join(l.store.Home.State, name)
	}
	return filepath.Join(l.store.Home.Project(string(l.slug)), name)
}

func save(path string, b basis, watched filetree.Watchlist, rows [][]byte) error {
	body := bytes.Join(rows, lineEnd)
	head, err := json.Marshal(header{Basis: b, Watched: watched, Sum: crc32.ChecksumIEEE(body)})
	if err != nil {
		return err
	}
	return atomicfile.WriteUnsynced(path, bytes.Join([][]byte{head, body}, lineEnd), 0o600)
}

// load returns the rows that were saved on a basis, if they are whole and none of their files has changed.
func load(path string, b basis) (rows [][]byte, ok bool) {
	raw, _ := os.ReadFile(path)
	head, body, found := bytes.Cut(raw, lineEnd)
	if !found {
		return nil, false
	}

	var h header
	err := json.Unmarshal(head, &h)
	if err != nil || h.Basis != b || h.Sum != crc32.ChecksumIEEE(body) || !h.Watched.Unchanged() {
		return nil, false
	}
	return bytes.Split(body, lineEnd), true
}
