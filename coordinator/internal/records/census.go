package records

import (
	"context"
	"strings"

	"agents/internal/store"
	"agents/threads"
)

// LastFinished is the revision at which a finished thread, of any project, was last written. It is 0 if there is none.
func LastFinished(ctx context.Context, q store.Querier) (revision int64, err error) {
	// The plus makes SQLite go back from the newest revision, and not through all that are finished.
	const query = `SELECT coalesce((SELECT revision FROM threads WHERE +finished ORDER BY revision DESC LIMIT 1), 0)`
	err = q.QueryRowContext(ctx, query).Scan(&revision)
	return revision, err
}

// Census has a digit for each thread that Current returns: 1 if it is finished, and otherwise 0.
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
