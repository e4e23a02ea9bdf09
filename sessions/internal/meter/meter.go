// Package meter keeps the count of what one thread has used, in the thread's folder, where no sandboxed worker can
// write. The count only grows, takes each model call once, and goes on through every run and engine.
package meter

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"time"

	"agents/internal/atomicfile"
	"agents/internal/config"
	"agents/internal/lock"
	"agents/internal/smallfile"
	"agents/internal/text"
	"agents/sessions/engines"
	"agents/threads"
	"agents/threads/prices"
)

const (
	// totalFile is small and always current, for all who look.
	totalFile = "usage.json"
	// stateFile may be behind. Reading on from its cursors comes to the same total.
	stateFile = "meter.json"
	lockFile  = "meter.lock"

	// unknownModel stands for a name that an engine has not told.
	unknownModel = "unknown"
	// mostTokens bounds each count of a call, so that no sum overflows.
	mostTokens = 1 << 36
)

// Meter counts for one thread. Only one is open at a time.
type Meter struct {
	// Prices are the user's own.
	Prices config.Prices

	folder  threads.Folder
	release func()
	state   state
	worked  time.Duration
	// published is what totalFile holds, and saved what stateFile does.
	published, saved string
}

type state struct {
	// Usage is without the time, which cannot be read again.
	Usage   threads.Usage   `json:"usage"`
	Cursors engines.Cursors `json:"cursors"`
	// Calls has what each call was last counted as.
	Calls map[string]threads.Tokens `json:"calls"`
}

func newState() state { return state{Cursors: engines.Cursors{}, Calls: map[string]threads.Tokens{}} }

// Total returns what a thread has used, as its meter last published it, and whether it ever has.
func Total(f threads.Folder) (total threads.Usage, found bool) {
	raw, err := smallfile.Read(f.File(totalFile))
	if err == nil {
		err = json.Unmarshal(raw, &total)
	}
	return total, err == nil
}

// CarryOver starts a folder that has no count, as on a machine that is new, from what the thread has used before.
func CarryOver(f threads.Folder, used threads.Usage) error {
	if _, found := Total(f); found || used.IsZero() {
		return nil
	}

	before := newState()
	before.Usage.Models = used.Models
	if err := atomicfile.WriteUnsynced(f.File(stateFile), []byte(encode(before)), 0o600); err != nil {
		return err
	}
	return atomicfile.WriteUnsynced(f.File(totalFile), []byte(encode(used)), 0o600)
}

// Open waits for a thread's meter. The caller must close it.
func Open(ctx context.Context, f threads.Folder) (*Meter, error) {
	release, err := lock.Take(ctx, f.File(lockFile))
	if err != nil {
		return nil, err
	}
	return load(f, release), nil
}

// TryOpen returns nil where the meter is open already, or the folder cannot be written.
func TryOpen(f threads.Folder) *Meter {
	release := lock.Try(f.File(lockFile))
	if release == nil {
		return nil
	}
	return load(f, release)
}

func load(f threads.Folder, release func()) *Meter {
	m := &Meter{folder: f, release: release}
	m.state = newState()

	m.saved = encode(m.state)
	if raw, err := os.ReadFile(f.File(stateFile)); err == nil && json.Unmarshal(raw, &m.state) == nil {
		m.saved = string(raw)
	}
	if total, found := Total(f); found {
		m.published = encode(total)
		m.worked = time.Duration(total.Seconds) * time.Second
	}
	return m
}

// Usage is the count so far.
func (m *Meter) Usage() threads.Usage {
	return threads.Usage{Models: m.state.Usage.Models, Seconds: int64(m.worked / time.Second)}
}

// Worked is the time at work so far.
func (m *Meter) Worked() time.Duration { return m.worked }

// AddTime counts time at work.
func (m *Meter) AddTime(more time.Duration) { m.worked += more }

// Calls is the number of model calls so far.
func (m *Meter) Calls() int { return len(m.state.Calls) }

// Read counts what the transcripts have gained. It leaves out calls that were made before since.
func (m *Meter) Read(since time.Time, transcripts ...engines.Transcript) {
	m.priceUnpriced()
	for _, t := range transcripts {
		m.state.Cursors.Advance(t, func(call engines.ModelCall) {
			if !call.When.Before(since) {
				m.count(t.Kind, call)
			}
		})
	}
}

// Disregard has the calls of another thread's transcript never count, though a copy of its conversation repeats them.
func (m *Meter) Disregard(t engines.Transcript) {
	engines.Cursors{}.Advance(t, func(call engines.ModelCall) {
		id := callID(t.Kind, call)
		m.state.Calls[id] = grown(m.state.Calls[id], call.Tokens)
	})
}

func callID(kind string, call engines.ModelCall) string { return kind + " " + text.Clip(call.ID, 100) }

// Add counts a call that no transcript has. It is saved at once, since it could not be read again.
func (m *Meter) Add(kind string, call engines.ModelCall) {
	m.count(kind, call)
	m.Save()
}

// count adds as much of a call as is new.
func (m *Meter) count(kind string, call engines.ModelCall) {
	id := callID(kind, call)
	before := m.state.Calls[id]
	now := grown(before, call.Tokens)
	if now == before {
		return
	}
	m.state.Calls[id] = now

	model := text.Clip(text.OneLine(text.Printable(call.Model)), 100)
	if model == "" {
		model = unknownModel
	}
	costOf := prices.OfCall
	if call.Many {
		costOf = prices.OfSum
	}

	more := threads.ModelUsage{Tokens: now.Minus(before)}
	if cost := costOf(m.Prices, model, now); cost != nil {
		more.Cost = new(max(0, cost.Plus(-*costOf(m.Prices, model, before))))
	}
	m.state.Usage = m.state.Usage.Plus(threads.Usage{Models: map[string]threads.ModelUsage{model: more}})
}

// grown takes the higher of each count. A worker can write to its transcript, but cannot take anything back.
func grown(before, told threads.Tokens) threads.Tokens {
	higher := func(a, b int64) int64 { return min(max(a, b), mostTokens) }
	now := threads.Tokens{
		Input:  higher(before.Input, told.Input),
		Cached: higher(before.Cached, told.Cached),
		Output: higher(before.Output, told.Output),
	}
	now.Written = min(higher(before.Written, told.Written), now.Input)
	now.WrittenHour = min(higher(before.WrittenHour, told.WrittenHour), now.Written)
	return now
}

// priceUnpriced gives a cost to the models that have been given a price since they were used.
func (m *Meter) priceUnpriced() {
	for _, model := range m.state.Usage.Cost().Unpriced {
		used := m.state.Usage.Models[model]
		used.Cost = prices.OfSum(m.Prices, model, used.Tokens)

		m.state.Usage.Models = maps.Clone(m.state.Usage.Models) // others may hold the old one
		m.state.Usage.Models[model] = used
	}
}

// Publish lets others see the count. A write that fails, as on a full disk, is made up for by the next.
func (m *Meter) Publish() { m.write(totalFile, m.Usage(), &m.published) }

// Save publishes the count, and keeps what the next Open needs to go on from here.
func (m *Meter) Save() {
	m.write(stateFile, m.state, &m.saved)
	m.Publish()
}

// Close saves the meter and frees it.
func (m *Meter) Close() {
	m.Save()
	m.release()
}

// write replaces a file, unless it holds that value already.
func (m *Meter) write(name string, value any, holds *string) {
	content := encode(value)
	if content != *holds && atomicfile.WriteUnsynced(m.folder.File(name), []byte(content), 0o600) == nil {
		*holds = content
	}
}

func encode(value any) string {
	raw, _ := json.Marshal(value) // plain values always encode
	return string(raw)
}
