package ledger

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"agents/internal/store"
)

// AtCommit is the agent that the pre-commit hook records as.
const AtCommit = "pre-commit"

// The counts are summed by hour and by caller as they change, and flags are indexed as pages pick them.
const pagesSchema = `
CREATE TABLE hours (
	project TEXT NOT NULL, hour INTEGER NOT NULL, calls INTEGER NOT NULL, flagged INTEGER NOT NULL, refused INTEGER NOT NULL,
	PRIMARY KEY (project, hour)
) WITHOUT ROWID;
CREATE TABLE callers (
	project TEXT NOT NULL, agent TEXT NOT NULL, developer TEXT NOT NULL,
	calls INTEGER NOT NULL, flagged INTEGER NOT NULL, refused INTEGER NOT NULL,
	PRIMARY KEY (project, agent, developer)
) WITHOUT ROWID;
CREATE TRIGGER count_added AFTER INSERT ON counts BEGIN
	INSERT INTO hours SELECT new.project, new.hour, new.calls, new.flagged, new.refused WHERE new.agent != 'pre-commit' ` + addUp + `;
	INSERT INTO callers VALUES (new.project, new.agent, new.developer, new.calls, new.flagged, new.refused) ` + addUp + `;
END;
CREATE TRIGGER count_raised AFTER UPDATE ON counts BEGIN
	UPDATE hours SET ` + raise + ` WHERE (project, hour) = (new.project, new.hour) AND new.agent != 'pre-commit';
	UPDATE callers SET ` + raise + ` WHERE (project, agent, developer) = (new.project, new.agent, new.developer);
END;
DROP INDEX flags_by_rule;
CREATE INDEX flags_by_rule ON flags (project, rule, mark, agent = 'pre-commit');
CREATE TABLE rules_files (project TEXT PRIMARY KEY, source TEXT NOT NULL) WITHOUT ROWID;
` + sumAfresh

const (
	addUp     = `ON CONFLICT DO UPDATE SET calls = calls + excluded.calls, flagged = flagged + excluded.flagged, refused = refused + excluded.refused`
	raise     = `calls = calls + new.calls - old.calls, flagged = flagged + new.flagged - old.flagged, refused = refused + new.refused - old.refused`
	sums      = `sum(calls), sum(flagged), sum(refused)`
	sumAfresh = `
DELETE FROM hours;
DELETE FROM callers;
INSERT INTO hours SELECT project, hour, ` + sums + ` FROM counts WHERE agent != 'pre-commit' GROUP BY 1, 2;
INSERT INTO callers SELECT project, agent, developer, ` + sums + ` FROM counts GROUP BY 1, 2, 3;
`
)

// Projects returns every project that has calls, a stage or rules of its own.
func (l *Ledger) Projects(ctx context.Context) ([]string, error) {
	keys, err := store.All(ctx, l, scanText, `SELECT project FROM callers UNION SELECT project FROM stages UNION SELECT project FROM rules_files`)
	return keys, l.Explain(err)
}

// Between counts the hook's calls between each edge and the next. An hour's calls count as at its end.
func (l *Ledger) Between(ctx context.Context, project string, edges []time.Time) ([]Count, error) {
	type hour struct {
		last int64 // second
		Count
	}
	hours, err := store.All(ctx, l, func(rows *sql.Rows) (h hour, err error) {
		err = rows.Scan(&h.last, &h.Calls, &h.Flagged, &h.Refused)
		return h, err
	}, `SELECT hour + 3599, calls, flagged, refused FROM hours WHERE project = ? AND hour >= ? - 3599 ORDER BY hour`, project, edges[0].Unix())
	counts, i := make([]Count, len(edges)-1), 0
	for _, h := range hours {
		for i < len(counts)-1 && h.last >= edges[i+1].Unix() {
			i++
		}
		counts[i] = counts[i].Plus(h.Count)
	}
	return counts, l.Explain(err)
}

// Caller is the calls of one agent or one developer.
type Caller struct {
	Name string
	Count
}

// Callers counts a project's calls by agent, and the hook's calls by developer, the busiest first.
func (l *Ledger) Callers(ctx context.Context, project string) (agents, developers []Caller, err error) {
	scan := func(rows *sql.Rows) (c Caller, err error) {
		err = rows.Scan(&c.Name, &c.Calls, &c.Flagged, &c.Refused)
		return c, err
	}
	if agents, err = store.All(ctx, l, scan, `SELECT agent, `+sums+` FROM callers WHERE project = ? GROUP BY 1 ORDER BY 2 DESC, 1`, project); err == nil {
		developers, err = store.All(ctx, l, scan, `SELECT iif(developer = '', 'anonymous', developer), `+sums+` FROM callers
			WHERE project = ? AND agent != 'pre-commit' GROUP BY 1 ORDER BY 2 DESC, 1`, project)
	}
	return agents, developers, l.Explain(err)
}

// Pick chooses one page of a project's flags.
type Pick struct {
	Rule     string // a selector; empty for all
	Unmarked bool
	AtCommit bool   // those of the pre-commit hook, in place of the agents'
	Before   string // a flag's id
	Limit    int
}

// Page returns the flags picked, newest first. It reads at most Limit of each rule and mark, however many there are.
func (l *Ledger) Page(ctx context.Context, project string, p Pick) ([]Flag, error) {
	before, err := strconv.ParseInt(strings.TrimPrefix(p.Before, "f"), 10, 64)
	if err != nil {
		before = math.MaxInt64
	}
	flags, err := store.All(ctx, l, scanFlag, `SELECT `+flagColumns+` FROM flags WHERE id IN (
		SELECT f.id FROM tallies t CROSS JOIN flags f ON f.id IN (
			SELECT id FROM flags WHERE project = t.project AND rule = t.rule AND mark = t.mark AND (agent = 'pre-commit') = ?4 AND id < ?5
			ORDER BY id DESC LIMIT ?6)
		WHERE t.project = ?1 AND (?2 = '' OR instr('/' || t.rule || '/', '/' || ?2 || '/')) AND (NOT ?3 OR t.mark = '')
		ORDER BY f.id DESC LIMIT ?6) ORDER BY id DESC`, project, p.Rule, p.Unmarked, p.AtCommit, before, p.Limit)
	return flags, l.Explain(err)
}

// RulesFile returns the rules that were uploaded for a project, or nil.
func RulesFile(ctx context.Context, q store.Querier, project string) (source *string, err error) {
	err = q.QueryRowContext(ctx, `SELECT source FROM rules_files WHERE project = ?`, project).Scan(&source)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return source, err
}

// SetRulesFile replaces a project's uploaded rules. nil leaves it with none.
func SetRulesFile(ctx context.Context, tx store.Querier, project string, source *string) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM rules_files WHERE project = ?`, project)
	if err == nil && source != nil {
		_, err = tx.ExecContext(ctx, `INSERT INTO rules_files VALUES (?, ?)`, project, *source)
	}
	return err
}

// Prune forgets the flags and counts from before a time. Stages, rules, halts and receipts stay.
func (l *Ledger) Prune(ctx context.Context, before time.Time) error {
	return l.Write(ctx, func(tx store.Querier) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM flags WHERE at < ?`, before.Unix()); err != nil {
			return err
		}
		gone, err := store.All(ctx, tx, scanText, `DELETE FROM counts WHERE hour + 3600 <= ? RETURNING ''`, before.Unix())
		if len(gone) > 0 {
			_, err = tx.ExecContext(ctx, sumAfresh)
		}
		return err
	})
}

// Plus adds two counts.
func (c Count) Plus(other Count) Count {
	return Count{c.Calls + other.Calls, c.Flagged + other.Flagged, c.Refused + other.Refused}
}
