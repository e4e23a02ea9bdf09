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
	"strings"
	"time"

	"agents/internal/atomicfile"
	"agents/internal/spool"
	"agents/internal/store"
	"agents/internal/untrusted"
)

const (
	garbledSuffix      = ".bad"
	kindGarbled   Kind = "garbled"
	maxLetter          = 16 << 20 // room for the longest report with every byte escaped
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
	_, err := spool.Put(mailbox, rand.Text()[:10], letter)
	if err == nil && letter.Run == "" {
		shared, _ := SharedFolder(mailbox)
		_ = os.Chtimes(shared, time.Time{}, time.Now()) // only a running thread's sandbox refuses that
	}
	return err
}

// SharedFolder splits a mailbox's path at the folder that holds all of its project's. Post touches that for any
// letter but a launcher's news, so one look at it does for all the threads that no longer run. The letter of a
// writer that is killed before that waits for a look at the mailbox itself.
func SharedFolder(mailbox string) (folder, rest string) {
	folder = filepath.Dir(filepath.Dir(mailbox))
	return folder, strings.TrimPrefix(mailbox, folder+"/")
}

// PostEvent posts a letter that holds only an event.
func PostEvent(mailbox string, e Event) error {
	if e.When.IsZero() {
		e.When = store.Now()
	}
	return Post(mailbox, Letter[struct{}]{Event: &e})
}

// Collect reads the mailbox, oldest first, and leaves the letters there. A file that cannot be read as a letter comes
// as an event that says so, and Discard sets it aside: it holds up nothing, and is not lost.
func Collect[News any](mailbox string) ([]Letter[News], error) {
	names, err := spool.List(mailbox)
	if err != nil {
		return nil, err
	}

	var letters []Letter[News]
	for _, name := range names {
		raw, err := readLetter(filepath.Join(mailbox, name))
		if errors.Is(err, fs.ErrNotExist) { // another verb took it meanwhile
			continue
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}

		var letter Letter[News]
		if err := json.Unmarshal(raw, &letter); err != nil {
			name += garbledSuffix
			letter = Letter[News]{Event: garbledEvent(aside(mailbox, name))}
		}
		letter.Name = name
		letters = append(letters, letter)
	}
	return letters, nil
}

// readLetter returns nothing of a file that is too large to be a letter, or that has become something else.
func readLetter(path string) ([]byte, error) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxLetter {
		return nil, err
	}
	return untrusted.ReadFile(path, maxLetter)
}

func garbledEvent(keptAs string) *Event {
	const garbled = "a letter could not be read, and may have been a report; ask the worker to report again. " +
		"It is kept as %s"
	return &Event{Kind: kindGarbled, Text: fmt.Sprintf(garbled, keptAs)}
}

// HasLetters reports whether any waits in a mailbox.
func HasLetters(mailbox string) bool {
	names, _ := spool.List(mailbox)
	return len(names) > 0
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
		path, garbled := strings.CutSuffix(filepath.Join(mailbox, filepath.Base(name)), garbledSuffix)
		if garbled {
			_ = atomicfile.Rename(path, aside(mailbox, name))
		} else {
			_ = atomicfile.Remove(path)
		}
	}
}

func aside(mailbox, name string) string { return filepath.Join(mailbox, "..", filepath.Base(name)) }
