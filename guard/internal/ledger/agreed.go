package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"agents/internal/atomicfile"
)

// Settings are those that a repository's file may hold.
type Settings struct {
	Project    string `json:"project,omitempty"`
	Endpoint   string `json:"endpoint,omitempty"`
	Mode       string `json:"mode,omitempty"`
	APIKeyFile string `json:"api_key_file,omitempty"`
}

// Or fills what is empty from other.
func (s Settings) Or(other Settings) Settings {
	return Settings{cmp.Or(s.Project, other.Project), cmp.Or(s.Endpoint, other.Endpoint), cmp.Or(s.Mode, other.Mode), cmp.Or(s.APIKeyFile, other.APIKeyFile)}
}

// Agreed returns what a person gave `connect` in a checkout, which may be nothing. It is kept outside the
// checkout, where no clone or pull can change it.
func (f Files) Agreed(checkout string) (a Settings, err error) {
	path := f.dir("agreed", digest(checkout))
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return a, nil
	} else if err == nil && json.Unmarshal(raw, &a) != nil {
		return Settings{}, fmt.Errorf("%s is damaged; agents guard connect rewrites it", path)
	}
	return a, err
}

// Agree replaces that.
func (f Files) Agree(checkout string, a Settings) error {
	path := f.dir("agreed", digest(checkout))
	if a != (Settings{}) {
		raw, _ := json.Marshal(a) // plain values always encode
		return atomicfile.Write(path, raw, 0o600)
	}
	if err := atomicfile.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
