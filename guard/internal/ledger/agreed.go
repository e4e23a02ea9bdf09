package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"agents/internal/atomicfile"
)

// Agreed is what a person gave `connect` in one checkout. It is kept outside the
// checkout, whose own settings file may have come with a clone or a pull.
type Agreed struct {
	Endpoint   string `json:"endpoint,omitempty"`
	APIKeyFile string `json:"api_key_file,omitempty"`
}

// Agreed returns what was agreed for a checkout, which may be nothing.
func (f Files) Agreed(checkout string) (a Agreed, err error) {
	path := f.dir("agreed", digest(checkout))
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return a, nil
	} else if err == nil && json.Unmarshal(raw, &a) != nil {
		return Agreed{}, fmt.Errorf("%s is damaged; agents guard connect --endpoint rewrites it", path)
	}
	return a, err
}

// Agree replaces that.
func (f Files) Agree(checkout string, a Agreed) error {
	path := f.dir("agreed", digest(checkout))
	if a != (Agreed{}) {
		raw, _ := json.Marshal(a) // plain values always encode
		return atomicfile.Write(path, raw, 0o600)
	}
	if err := atomicfile.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
