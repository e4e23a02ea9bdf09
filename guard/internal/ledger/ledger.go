// Package ledger keeps what the guard has seen and what people made of it: call
// counts, flags and their marks, stages, halted sessions. A Ledger is the
// database. The hook never opens it: it uses Files, which a Ledger takes in.
package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"agents/guard/internal/rules"
	"agents/internal/store"
)

// Calls that pass are only counted, and flags are tallied as they change, so no page slows down as calls add up.
const schema = store.ReceiptSchema + `
CREATE TABLE counts (
	project TEXT NOT NULL, hour INTEGER NOT NULL, agent TEXT NOT NULL, developer TEXT NOT NULL,
	calls INTEGER NOT NULL, flagged INTEGER NOT NULL, refused INTEGER NOT NULL,
	PRIMARY KEY (project, hour, agent, developer)
) WITHOUT ROWID;
CREATE TABLE flags (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	project TEXT NOT NULL, rule TEXT NOT NULL, agent TEXT NOT NULL, developer TEXT NOT NULL, session TEXT NOT NULL,
	at INTEGER NOT NULL, refused INTEGER NOT NULL, finding TEXT NOT NULL, mark TEXT NOT NULL DEFAULT ''
);
CREATE INDEX flags_by_rule ON flags (project, rule);
CREATE TABLE tallies (
	project TEXT NOT NULL, rule TEXT NOT NULL, mark TEXT NOT NULL, flags INTEGER NOT NULL,
	PRIMARY KEY (project, rule, mark)
) WITHOUT ROWID;
CREATE TRIGGER flag_added AFTER INSERT ON flags BEGIN
	INSERT INTO tallies VALUES (new.project, new.rule, new.mark, 1) ON CONFLICT DO UPDATE SET flags = flags + 1;
END;
CREATE TRIGGER flag_removed AFTER DELETE ON flags BEGIN
	UPDATE tallies SET flags = flags - 1 WHERE (project, rule, mark) = (old.project, old.rule, old.mark);
END;
CREATE TRIGGER flag_marked AFTER UPDATE OF mark ON flags BEGIN
	UPDATE tallies SET flags = flags - 1 WHERE (project, rule, mark) = (old.project, old.rule, old.mark);
	INSERT INTO tallies VALUES (new.project, new.rule, new.mark, 1) ON CONFLICT DO UPDATE SET flags = flags + 1;
END;
CREATE TABLE stages (project TEXT PRIMARY KEY, choices TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE halted (session TEXT PRIMARY KEY, project TEXT NOT NULL, agent TEXT NOT NULL, at INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE unchecked (why TEXT PRIMARY KEY, calls INTEGER NOT NULL, at INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE folders (path TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE batches_taken (name TEXT PRIMARY KEY) WITHOUT ROWID;
`

// Ledger is an open database.
type Ledger struct{ *store.DB }

// Open opens the database at path, making it if need be.
func Open(ctx context.Context, path string) (*Ledger, error) {
	db, err := store.Open(ctx, path, []string{schema, pagesSchema})
	if err != nil {
		return nil, err
	}
	return &Ledger{db}, nil
}

// Record is one judged call.
type Record struct {
	When      time.Time `json:"when"`
	Project   string    `json:"project"`
	Agent     string    `json:"agent"`
	Developer string    `json:"developer,omitempty"`
	Session   string    `json:"session,omitempty"`
	Fired     []Fired   `json:"fired,omitempty"`
	Refused   bool      `json:"refused,omitempty"`
	Halts     bool      `json:"halts,omitempty"`     // its session
	Unchecked string    `json:"unchecked,omitempty"` // why it was not judged in full
}

// Fired is a finding, and whether its rule refused or only observed.
type Fired struct {
	rules.Finding
	Refused bool `json:"refused"`
}

// Add stores records within a transaction.
func Add(ctx context.Context, tx store.Querier, records ...Record) error {
	type bucket struct {
		project, agent, developer string
		hour                      int64
	}
	counts := map[bucket]Count{}
	var flags []any
	var err error
	exec := func(query string, args ...any) {
		if err == nil {
			_, err = tx.ExecContext(ctx, query, args...)
		}
	}
	for _, r := range records {
		at := r.When.Unix()
		b := bucket{r.Project, r.Agent, r.Developer, r.When.Truncate(time.Hour).Unix()}
		count := counts[b]
		count.Calls++
		if len(r.Fired) > 0 || r.Refused {
			count.Flagged++
		}
		if r.Refused {
			count.Refused++
		}
		counts[b] = count
		for _, f := range r.Fired {
			finding, _ := json.Marshal(f.Finding) // plain strings always encode
			flags = append(flags, r.Project, f.Rule, r.Agent, r.Developer, r.Session, at, f.Refused, string(finding))
		}
		if r.Halts {
			exec(`INSERT OR REPLACE INTO halted VALUES (?, ?, ?, ?)`, r.Session, r.Project, r.Agent, at)
		}
		if r.Unchecked != "" {
			exec(`INSERT INTO unchecked VALUES (?, 1, ?) ON CONFLICT DO UPDATE SET calls = calls + 1, at = excluded.at`, r.Unchecked, at)
		}
	}
	insert := func(into string, columns int, values []any, otherwise string) {
		row := ",(?" + strings.Repeat(",?", columns-1) + ")"
		for some := range slices.Chunk(values, 16*columns) { // a statement costs more to prepare than a row to add
			exec(`INSERT INTO `+into+` VALUES `+strings.Repeat(row, len(some)/columns)[1:]+otherwise, some...)
		}
	}
	insert(`flags (project, rule, agent, developer, session, at, refused, finding)`, 8, flags, "")
	var raised []any
	for b, c := range counts {
		raised = append(raised, b.project, b.hour, b.agent, b.developer, c.Calls, c.Flagged, c.Refused)
	}
	insert(`counts`, 7, raised, addUp)
	return err
}

// Count is a number of calls, with how many of them a rule fired on and how many were refused.
type Count struct {
	Calls   int `json:"calls"`
	Flagged int `json:"flagged,omitempty"`
	Refused int `json:"refused,omitempty"`
}

// Total counts a project's calls.
func (l *Ledger) Total(ctx context.Context, project string) (c Count, err error) {
	err = l.QueryRowContext(ctx, `SELECT ifnull(sum(calls), 0), ifnull(sum(flagged), 0), ifnull(sum(refused), 0)
		FROM callers WHERE project = ?`, project).Scan(&c.Calls, &c.Flagged, &c.Refused)
	return c, l.Explain(err)
}

// The marks that a person gives a flag.
const (
	Correct    = "correct"
	FalseAlarm = "false-alarm"
)

// Flag is one recorded finding.
type Flag struct {
	ID string `json:"id"`
	Fired
	Agent     string    `json:"agent"`
	Developer string    `json:"developer,omitempty"`
	Session   string    `json:"session,omitempty"`
	When      time.Time `json:"when"`
	Mark      string    `json:"mark,omitempty"`
}

const flagColumns = `id, agent, developer, session, at, refused, finding, mark`

func scanFlag(rows *sql.Rows) (f Flag, err error) {
	var id, at int64
	var finding []byte
	if err := rows.Scan(&id, &f.Agent, &f.Developer, &f.Session, &at, &f.Refused, &finding, &f.Mark); err != nil {
		return f, err
	}
	f.ID, f.When = "f"+strconv.FormatInt(id, 10), time.Unix(at, 0).UTC()
	if err := json.Unmarshal(finding, &f.Finding); err != nil {
		return f, &store.BadRow{Table: "flags", Where: fmt.Sprint("id = ", id), Err: err}
	}
	return f, nil
}

// Flags returns the newest flags of a project, oldest first: at most limit, or
// all where that is negative. selector picks rules, unless it is empty.
func (l *Ledger) Flags(ctx context.Context, project, selector string, limit int) ([]Flag, error) {
	flags, err := store.All(ctx, l, scanFlag, `SELECT * FROM (
		SELECT `+flagColumns+` FROM flags WHERE project = ?1 AND rule IN (
			SELECT rule FROM tallies WHERE project = ?1 AND (?2 = '' OR instr('/' || rule || '/', '/' || ?2 || '/')))
		ORDER BY id DESC LIMIT ?3) ORDER BY id`, project, selector, limit)
	return flags, l.Explain(err)
}

// Mark gives a flag a mark and returns its project, or "" if there is no such flag.
func Mark(ctx context.Context, tx store.Querier, id, mark string) (project string, err error) {
	err = tx.QueryRowContext(ctx, `UPDATE flags SET mark = ? WHERE id = ? RETURNING project`, mark, strings.TrimPrefix(id, "f")).Scan(&project)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return project, err
}

// Tally counts one rule's flags.
type Tally struct {
	Rule        string `json:"-"`
	Flags       int    `json:"flags"`
	Correct     int    `json:"correct,omitempty"`
	FalseAlarms int    `json:"false_alarms,omitempty"`
}

// Ready reports whether the rule has flags, all of them correct.
func (t Tally) Ready() bool { return t.Flags > 0 && t.Correct == t.Flags }

// Tallies returns a Tally for each rule that has flags in a project.
func (l *Ledger) Tallies(ctx context.Context, project string) ([]Tally, error) {
	tallies, err := store.All(ctx, l, func(rows *sql.Rows) (t Tally, err error) {
		err = rows.Scan(&t.Rule, &t.Flags, &t.Correct, &t.FalseAlarms)
		return t, err
	}, `SELECT rule, sum(flags), sum(flags * (mark = ?)), sum(flags * (mark = ?)) FROM tallies WHERE project = ? GROUP BY rule`,
		Correct, FalseAlarm, project)
	return tallies, l.Explain(err)
}
