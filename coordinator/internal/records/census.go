package records

import (
	"context"
	"strings"

	"agents/internal/store"
	"agents/internal/text"
	"agents/threads"
)

// LastFinished stands for the last write to a finished thread, of any project. It is "" if there is none.
// It sums up the record too, since revisions come round again in a store that is restored or started afresh.
func LastFinished(ctx context.Context, q store.Querier) (string, error) {
	// The plus makes SQLite go back from the newest revision, and not through all that are finished.
	const query = `SELECT revision || record FROM threads WHERE +finished ORDER BY revision DESC LIMIT 1`
	last, err := column[string](ctx, q, query)
	if len(last) == 0 {
		return "", err
	}
	return text.Digest(last[0]), err
}

// Census has a digit for each thread that Current returns: 1 if it is finished, and otherwise 0. It is one string,
// since a row for each thread would take several times as long to fetch.
type Census string

// TakeCensus covers one project, or with no slug all. It reads only indexes.
func TakeCensus(ctx context.Context, q store.Querier, slug threads.Slug) (census Census, err error) {
	clauses, args := within(slug, `archived = 0`)
	err = q.QueryRowContext(ctx, `
		SELECT coalesce(group_concat(place NOT IN (SELECT rowid FROM threads WHERE finished = 0), ''), '')
		FROM (SELECT rowid AS place FROM threads `+clauses+`)`, args...).Scan(&census)
	return census, err
}

// Merge puts rows for the finished threads and for the rest in the order of Current. It reports false unless there
// is one for each.
func (c Census) Merge(finished, unfinished [][]byte) (all [][]byte, complete bool) {
	if len(finished) != strings.Count(string(c), "1") || len(finished)+len(unfinished) != len(c) {
		return nil, false
	}

	all = make([][]byte, len(c))
	for i, digit := range c {
		from := &unfinished
		if digit == '1' {
			from = &finished
		}
		all[i] = (*from)[0]
		*from = (*from)[1:]
	}
	return all, true
}
