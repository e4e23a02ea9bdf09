package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"agents/coordinator/internal/forecast"
	"agents/coordinator/internal/records"
	"agents/inbox"
	"agents/internal/atomicfile"
	"agents/internal/fault"
	"agents/internal/git"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/internal/text"
	"agents/threads"
)

// footprintsFile keeps each thread's changed files apart from its record, which every verb reads.
const footprintsFile = "footprints.json"

// Foresee predicts conflicts, and finds changes outside what a thread owns, for the heads that the last reconcile
// saw. While none has moved it reads the record and nothing else.
func (p *Project) Foresee(ctx context.Context) error {
	ts, err := records.Current(ctx, p.db, p.Slug)
	if err == nil {
		err = p.noticeMerged(ctx, ts)
	}
	if err != nil || !slices.ContainsFunc(ts, forecast.Stale) {
		return err
	}
	release, err := lock.Take(ctx, p.file("forecast.lock"))
	if err != nil {
		return err
	}
	defer release()
	ts, err = records.Current(ctx, p.db, p.Slug)
	if err != nil || !slices.ContainsFunc(ts, forecast.Stale) {
		return err
	}
	known := map[threads.ID]forecast.Footprint{}
	if raw, err := os.ReadFile(p.file(footprintsFile)); err == nil {
		_ = json.Unmarshal(raw, &known)
	}
	byClone := map[string][]*threads.Thread{}
	forecasts := map[threads.ID]*threads.Forecast{}
	for _, t := range ts {
		if t.Unmerged() {
			byClone[t.Checkout.Clone] = append(byClone[t.Checkout.Clone], t)
		} else {
			forecasts[t.ID] = &threads.Forecast{}
		}
	}
	var events []inbox.Event
	var failures error
	for clone, members := range byClone {
		outlook, err := forecast.Of(ctx, clone, members, known)
		if err != nil {
			if !fault.Is(err, fault.RepoMissing) {
				failures = errors.Join(failures, fmt.Errorf("predict conflicts in %s: %w", clone, err))
			}
			continue
		}
		events = append(events, conflictEvents(outlook.New)...)
		for _, t := range members {
			events = append(events, strayEvents(t, known[t.ID], outlook.Footprints[t.ID])...)
		}
		maps.Copy(forecasts, outlook.Forecasts)
		maps.Copy(known, outlook.Footprints)
	}
	ts = slices.DeleteFunc(ts, func(t *threads.Thread) bool {
		return forecasts[t.ID] == nil || reflect.DeepEqual(t.Forecast, *forecasts[t.ID])
	})
	if len(ts) == 0 { // a write would wake whoever watches, to fail here again
		return failures
	}
	if err := p.keepForecasts(ctx, ts, forecasts, events); err != nil {
		return err
	}
	raw, err := json.Marshal(known)
	return errors.Join(failures, err, atomicfile.WriteUnsynced(p.file(footprintsFile), raw, 0o600))
}

func (p *Project) keepForecasts(ctx context.Context, ts []*threads.Thread, forecasts map[threads.ID]*threads.Forecast, events []inbox.Event) error {
	return p.write(ctx, func(tx store.Querier) error {
		for _, seen := range ts {
			t, err := records.LoadThread(ctx, tx, p.Slug, seen.ID)
			if err != nil {
				return err
			}
			t.Forecast = *forecasts[t.ID]
			if err := records.SaveThread(ctx, tx, t); err != nil {
				return err
			}
		}
		for _, event := range events {
			if _, err := p.fileEvent(ctx, tx, &event); err != nil {
				return err
			}
		}
		return nil
	})
}

// conflictEvents gives a thread one event for all its new conflicts, so that ten threads on one line make nine and not 45.
func conflictEvents(found []forecast.Conflict) (events []inbox.Event) {
	for len(found) > 0 {
		t := found[0].Thread
		var others, files []string
		followed := t.Following() // then landing sends it back to a worker, and the lead has nothing to decide
		for ; len(found) > 0 && found[0].Thread == t; found = found[1:] {
			other := "its base " + git.ShortRef(t.Checkout.Base)
			if found[0].Other != nil {
				other, followed = string(found[0].Other.ID), followed && found[0].Other.Following()
			}
			others, files = append(others, other), append(files, found[0].Files...)
		}
		slices.Sort(files)
		events = append(events, inbox.Event{
			Kind: inbox.KindConflict, Thread: string(t.ID), From: ourName, Progress: followed,
			Text: fmt.Sprintf("%s would conflict with %s in %s", t.ID, text.Clip(text.Join(others), 400), quoteFiles(slices.Compact(files))),
		})
	}
	return events
}

// strayEvents tells of the files outside what a thread owns that it had not changed before.
func strayEvents(t *threads.Thread, before, now forecast.Footprint) []inbox.Event {
	strays := slices.DeleteFunc(slices.Clone(now.Files), func(file string) bool {
		_, told := slices.BinarySearch(before.Files, file)
		return told || len(t.Owns) == 0 || t.Covers(file)
	})
	if len(strays) == 0 {
		return nil
	}
	return []inbox.Event{{
		Kind: inbox.KindOutOfScope, Thread: string(t.ID), From: ourName,
		Key:  fmt.Sprintf("stray:%s:%s", t.ID, digest([]byte(strings.Join(strays, "\x00")))),
		Text: fmt.Sprintf("%s changed what it does not own: %s", t.ID, quoteFiles(strays)),
	}}
}

// quoteFiles sets names off from our own words, since a worker chose them.
func quoteFiles(files []string) string {
	const most = 8
	var quoted []string
	for _, file := range files[:min(len(files), most)] {
		quoted = append(quoted, strconv.Quote(text.Clip(file, 150)))
	}
	if len(files) > most {
		quoted = append(quoted, "and "+text.Count(len(files)-most, "more file"))
	}
	return text.Join(quoted)
}

// conflictsWith names the threads that t would conflict with, after its base if that is among them.
func conflictsWith(t *threads.Thread) (names []string) {
	if !t.Unmerged() {
		return nil
	}
	if t.Forecast.WithBase {
		names = append(names, git.ShortRef(t.Checkout.Base))
	}
	for _, id := range t.Forecast.With {
		names = append(names, string(id))
	}
	return names
}

// fitNames keeps the names that fit in so many bytes of JSON. If some do not, the last says how many.
func fitNames(names []string, limit int) []string {
	fitted := names
	for keep := len(names) - 1; keep >= 0 && jsonSize(fitted) > limit; keep-- {
		fitted = slices.Concat(names[:keep], []string{fmt.Sprintf("+%d", len(names)-keep)})
	}
	return fitted
}
