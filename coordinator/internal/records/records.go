// Package records keeps projects and threads in the store, each as one JSON document.
package records

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	quickjson "github.com/segmentio/encoding/json"

	"agents/coordinator/internal/caller"
	"agents/internal/fault"
	"agents/internal/store"
	"agents/internal/text"
	"agents/sessions"
	"agents/threads"
)

// ProjectRecord is what the store keeps of a project.
type ProjectRecord struct {
	Slug threads.Slug `json:"slug"`
	// Goal is as `init` had it. PROJECT.md, which a person may edit, comes first.
	Goal        string `json:"goal"`
	Repos       []Repo `json:"repos"`
	Engine      string `json:"engine"`
	MaxParallel int    `json:"max_parallel"`
	Land        string `json:"land"`
	// LandChosen is set where `init` named the way. Otherwise .agents.toml has the say.
	LandChosen bool      `json:"land_chosen,omitempty"`
	Unattended bool      `json:"unattended,omitempty"`
	Created    time.Time `json:"created"`
	Archived   bool      `json:"archived,omitempty"`
	// Default is set where `new` made it, for its repository and branch.
	Default bool `json:"default,omitempty"`

	Lead    caller.Identity   `json:"lead"`
	Deposed []caller.Identity `json:"deposed,omitempty"`
	// Detached is the lead that `init --detach` opened.
	Detached *sessions.Lead `json:"detached,omitempty"`

	Settings threads.DatedSettings `json:"settings,omitzero"`
	// LeadUsage is what its leads have used while they led it.
	LeadUsage threads.Usage `json:"lead_usage,omitzero"`

	// Downtimes are those of the engines that threads were handed on from.
	Downtimes []threads.Downtime `json:"rests,omitempty"`

	Wake Wake `json:"wake,omitzero"`
	// Runner is the runner that was started last.
	Runner *threads.Run `json:"runner,omitempty"`
	// RunnerFormat is the newest format that this runner knows. Format 1 did not record it.
	RunnerFormat int `json:"runner_format,omitempty"`
	// ToolDirs are where git and tmux were, for a timer whose PATH lacks them.
	ToolDirs []string `json:"tool_dirs,omitempty"`
}

// selectRecords decodes the records of a table that the clauses pick.
func selectRecords[T any](ctx context.Context, q store.Querier, table, clauses string, args ...any) ([]*T, error) {
	scan := func(rows *sql.Rows) (record *T, err error) {
		var row int64
		var raw sql.RawBytes // the driver makes each blob anew
		if err := rows.Scan(&row, &raw); err != nil {
			return nil, err
		}

		if err := decode(raw, &record); err != nil || record == nil {
			cause := cmp.Or(err, errors.New("it is empty"))
			return nil, &store.BadRow{Table: table, Where: fmt.Sprint("rowid = ", row), Err: cause}
		}
		return record, nil
	}
	return store.All(ctx, q, scan, `SELECT rowid, CAST(record AS BLOB) FROM `+table+` `+clauses, args...)
}

func selectProjects(ctx context.Context, q store.Querier, clauses string, args ...any) ([]*ProjectRecord, error) {
	return selectRecords[ProjectRecord](ctx, q, "projects", clauses, args...)
}

func selectThreads(ctx context.Context, q store.Querier, clauses string, args ...any) ([]*threads.Thread, error) {
	return selectRecords[threads.Thread](ctx, q, "threads", clauses, args...)
}

// decode takes a third of the time of json.Unmarshal, and every look reads records by the hundred. The value's strings
// share raw.
func decode(raw []byte, value any) error {
	rest, err := quickjson.Parse(raw, value, quickjson.DontCopyString)
	if err == nil && len(rest) > 0 {
		return errors.New("there is more after its end")
	}
	return err
}

// Check reads every record.
func Check(ctx context.Context, q store.Querier) error {
	_, err := Projects(ctx, q)
	if err == nil {
		_, err = selectThreads(ctx, q, "")
	}
	return err
}

// Projects returns every project, oldest first.
func Projects(ctx context.Context, q store.Querier) ([]*ProjectRecord, error) {
	return selectProjects(ctx, q, `ORDER BY rowid`)
}

// LoadProject returns a project, or no_such_project.
func LoadProject(ctx context.Context, q store.Querier, slug threads.Slug) (*ProjectRecord, error) {
	found, err := selectProjects(ctx, q, `WHERE slug = ?`, slug)
	if err != nil {
		return nil, err
	}
	if len(found) == 1 {
		return found[0], nil
	}

	fix := `start it: agents init ` + string(slug) + ` --goal "…"`
	known, _ := column[string](ctx, q, `SELECT slug FROM projects`)
	if len(known) > 0 {
		fix = text.Suggest(string(slug), known)
	}
	return nil, fault.New(fault.NoSuchProject, "there is no project %s", slug).WithFix("%s", fix)
}

// SaveProject adds or replaces a project.
func SaveProject(ctx context.Context, tx store.Querier, p *ProjectRecord) error {
	raw, err := json.Marshal(p)
	if err != nil {
		return err
	}
	const upsert = `INSERT INTO projects VALUES (?, ?) ON CONFLICT DO UPDATE SET record = excluded.record`
	_, err = tx.ExecContext(ctx, upsert, p.Slug, string(raw))
	return err
}

// Threads returns a project's threads, archived ones too, in the order proposed.
func Threads(ctx context.Context, q store.Querier, slug threads.Slug) ([]*threads.Thread, error) {
	return selectThreads(ctx, q, `WHERE project = ? ORDER BY rowid`, slug)
}

// Current returns the threads that are not archived: one project's, or every project's for an empty slug.
func Current(ctx context.Context, q store.Querier, slug threads.Slug) ([]*threads.Thread, error) {
	return threadsWhere(ctx, q, slug, `archived = 0`)
}

// Archived returns a project's archived threads, in the order proposed.
func Archived(ctx context.Context, q store.Querier, slug threads.Slug) ([]*threads.Thread, error) {
	return threadsWhere(ctx, q, slug, `archived = 1`)
}

// Unfinished is Current less the finished threads, whose number grows for as long as a project lasts.
func Unfinished(ctx context.Context, q store.Querier, slug threads.Slug) ([]*threads.Thread, error) {
	return threadsWhere(ctx, q, slug, `finished = 0`)
}

func threadsWhere(ctx context.Context, q store.Querier, slug threads.Slug, where string) ([]*threads.Thread, error) {
	clauses, args := within(slug, where)
	return selectThreads(ctx, q, clauses, args...)
}

// within picks the threads that meet a condition, in one project or with no slug in all, in the order proposed.
func within(slug threads.Slug, where string) (clauses string, args []any) {
	if slug == "" {
		return `WHERE ` + where + ` ORDER BY project, rowid`, nil
	}
	return `WHERE ` + where + ` AND project = ? ORDER BY rowid`, []any{slug}
}

// Revision marks the present, for ChangedSince.
func Revision(ctx context.Context, q store.Querier) (revision int64, err error) {
	err = q.QueryRowContext(ctx, `SELECT coalesce(max(revision), 0) FROM threads`).Scan(&revision)
	return revision, err
}

// ChangedSince returns the threads that were written after a revision.
func ChangedSince(ctx context.Context, q store.Querier, revision int64) ([]*threads.Thread, error) {
	return selectThreads(ctx, q, `WHERE revision > ?`, revision)
}

// LoadThread returns a thread, or no_such_thread.
func LoadThread(ctx context.Context, q store.Querier, slug threads.Slug, id threads.ID) (*threads.Thread, error) {
	found, err := selectThreads(ctx, q, `WHERE project = ? AND id = ?`, slug, id)
	if err != nil {
		return nil, err
	}
	if len(found) == 1 {
		return found[0], nil
	}

	fix := "propose it first: agents propose " + string(slug) + " FILE"
	known, _ := column[string](ctx, q, `SELECT id FROM threads WHERE project = ? AND archived = 0`, slug)
	if len(known) > 0 {
		fix = text.Suggest(string(id), known)
	}
	return nil, fault.New(fault.NoSuchThread, "project %s has no thread %s", slug, id).WithFix("%s", fix)
}

// SaveThread adds or replaces a thread. A brief that it holds goes to its own table.
func SaveThread(ctx context.Context, tx store.Querier, t *threads.Thread) error {
	record := *t
	record.Brief = ""
	raw, err := json.Marshal(record)
	if err != nil {
		return err
	}

	var port *int
	if t.Checkout != nil && !t.Archived {
		port = &t.Checkout.Port
	}
	_, err = tx.ExecContext(ctx, `
		INSERT INTO threads VALUES (?, ?, ?, ?, ?, (SELECT coalesce(max(revision), 0) + 1 FROM threads), ?)
		ON CONFLICT DO UPDATE SET
			archived = excluded.archived, finished = excluded.finished, port = excluded.port,
			revision = excluded.revision, record = excluded.record`,
		t.Project, t.ID, t.Archived, t.Finished(), port, string(raw))
	if err == nil && t.Brief != "" {
		_, err = tx.ExecContext(ctx, `INSERT OR REPLACE INTO briefs VALUES (?, ?, ?)`, t.Project, t.ID, t.Brief)
	}
	return err
}

// Brief returns a thread's task as it was proposed.
func Brief(ctx context.Context, q store.Querier, slug threads.Slug, id threads.ID) (brief string, err error) {
	err = q.QueryRowContext(ctx, `SELECT brief FROM briefs WHERE project = ? AND id = ?`, slug, id).Scan(&brief)
	return brief, err
}

// OverwriteBrief replaces a brief, and has SQLite clear the bytes of the old one.
func OverwriteBrief(ctx context.Context, q store.Querier, slug threads.Slug, id threads.ID, brief string) error {
	if _, err := q.ExecContext(ctx, `PRAGMA secure_delete = ON`); err != nil {
		return err
	}
	_, err := q.ExecContext(ctx, `UPDATE briefs SET brief = ? WHERE project = ? AND id = ?`, brief, slug, id)
	return err
}

// Ports returns the first port of each thread that has some, in any project, lowest first.
func Ports(ctx context.Context, q store.Querier) ([]int, error) {
	return column[int](ctx, q, `SELECT port FROM threads WHERE port IS NOT NULL ORDER BY port`)
}

func column[T any](ctx context.Context, q store.Querier, query string, args ...any) ([]T, error) {
	return store.All(ctx, q, func(rows *sql.Rows) (value T, err error) {
		err = rows.Scan(&value)
		return value, err
	}, query, args...)
}
