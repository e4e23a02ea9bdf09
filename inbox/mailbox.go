package inbox

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"agents/internal/atomicfile"
	"agents/internal/store"
)

const (
	letterSuffix = ".json"
	maxLetter    = 16 << 20 // room for the longest report with every byte escaped
)

// Letter is one file in a thread's mailbox. Its writer needs no lock and no store: only that folder.
// The lead's side takes it in with Take, and then discards it.
type Letter[News any] struct {
	Name string `json:"name,omitempty"`
	// Run is the token of the run that the news is about. News of an earlier run changes no state.
	Run     string         `json:"run,omitempty"`
	News    News           `json:"news,omitzero"`
	Event   *Event         `json:"event,omitempty"`
	Receipt *store.Receipt `json:"receipt,omitempty"`
}

// Post drops a letter in the mailbox, behind those that are there.
func Post[News any](mailbox string, letter Letter[News]) error {
	raw, err := json.Marshal(letter)
	if err != nil {
		return err
	}
	order := time.Now().UnixNano()
	if waiting, _ := letterNames(mailbox); len(waiting) > 0 { // the clock may have been set back
		stamp, _, _ := strings.Cut(waiting[len(waiting)-1], "-")
		last, _ := strconv.ParseInt(stamp, 10, 64)
		order = max(order, last+1)
	}
	name := fmt.Sprintf("%020d-%s%s", order, rand.Text()[:10], letterSuffix)
	return atomicfile.Write(filepath.Join(mailbox, name), raw, 0o600)
}

// PostEvent posts a letter that holds only an event.
func PostEvent(mailbox string, e Event) error {
	if e.When.IsZero() {
		e.When = store.Now()
	}
	return Post(mailbox, Letter[struct{}]{Event: &e})
}

// Collect reads the mailbox, oldest first, and leaves the letters there. A file that cannot be read as a letter is
// renamed to end in ".bad", so that it holds up nothing and is not lost.
func Collect[News any](mailbox string) ([]Letter[News], error) {
	names, err := letterNames(mailbox)
	if err != nil {
		return nil, err
	}
	var letters []Letter[News]
	for _, name := range names {
		path := filepath.Join(mailbox, name)
		var raw []byte
		info, err := os.Stat(path)
		if err == nil && info.Size() <= maxLetter {
			raw, err = os.ReadFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) { // another verb took it meanwhile
			continue
		} else if err != nil && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		var letter Letter[News]
		if json.Unmarshal(raw, &letter) != nil {
			_ = os.Rename(path, path+".bad")
			continue
		}
		letter.Name = name
		letters = append(letters, letter)
	}
	return letters, nil
}

func letterNames(mailbox string) ([]string, error) {
	entries, err := os.ReadDir(mailbox)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); entry.Type().IsRegular() && name[0] != '.' && strings.HasSuffix(name, letterSuffix) {
			names = append(names, name)
		}
	}
	return names, err
}

// Take reports whether a letter is new. Call it in the transaction that records what the letter says.
func Take(ctx context.Context, tx store.Querier, name string) (bool, error) {
	result, err := tx.ExecContext(ctx, `INSERT INTO letters_taken VALUES (?) ON CONFLICT DO NOTHING`, name)
	if err != nil {
		return false, err
	}
	added, err := result.RowsAffected()
	return added == 1, err
}

// Discard removes letters that were taken. One that stays behind does no harm: it is not new next time.
func Discard(mailbox string, names ...string) {
	for _, name := range names {
		_ = os.Remove(filepath.Join(mailbox, filepath.Base(name)))
	}
}
