// Package store opens SQLite databases that many processes share. It never changes one that it cannot understand.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"agents/internal/crash"
	"agents/internal/fault"
	"agents/internal/fspath"
	"agents/internal/shellwords"
)

// Querier is a database or a transaction.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// DB is an open database.
type DB struct {
	*sql.DB
	// ReadOnly is set where the file or its folder may not be written, as in a worker's sandbox.
	ReadOnly bool
	// Network names the network file system that the database is on, if it is on one.
	Network string

	path   string
	format int // the newest that this release knows
	guest  bool
}

// Open opens the database at path, making it if need be. Migration i takes the schema from format i to i+1;
// a released one is never edited. An older database that may not be written is read as it is.
func Open(ctx context.Context, path string, migrations []string) (*DB, error) {
	return openDB(ctx, &DB{path: path}, migrations)
}

// OpenAsGuest is Open for a caller that has no business upgrading the database. It finds an older one read-only.
func OpenAsGuest(ctx context.Context, path string, migrations []string) (*DB, error) {
	return openDB(ctx, &DB{path: path, guest: true}, migrations)
}

func openDB(ctx context.Context, db *DB, migrations []string) (*DB, error) {
	dir := filepath.Dir(db.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}

	db.format = len(migrations)
	db.Network = networkFileSystem(dir)
	writable := unix.Access(db.path, unix.W_OK) == nil && unix.Access(dir, unix.W_OK) == nil
	db.ReadOnly = !writable && fspath.Exists(db.path)
	if err := db.claim(); err != nil {
		return nil, err
	}

	db.connect()
	if err := db.prepare(ctx, migrations); err != nil {
		_ = db.Close()
		return nil, db.Explain(err)
	}
	return db, nil
}

func (db *DB) connect() {
	options := "_txlock=immediate&_sync=FULL&_fk=1"
	if db.ReadOnly {
		options = "mode=ro"
	}
	if db.ReadOnly && db.Network == "" && !fspath.Exists(db.path+"-wal") {
		options += "&immutable=1" // with no log there is nothing to share, and none can be made
	}

	const always = "_busy_timeout=30000&_stmt_cache_size=32&"
	uri := url.URL{Scheme: "file", Path: db.path, RawQuery: always + options}
	db.DB = Connect(uri.String(), db.format)
	db.register()
}

// Write runs change in one transaction, which holds the write lock from its start.
func (db *DB) Write(ctx context.Context, change func(tx Querier) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return db.Explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(tx); err != nil {
		return db.Explain(err)
	}
	crash.Point()
	defer crash.Point()
	return db.Explain(tx.Commit())
}

// Check looks the whole file over for damage.
func (db *DB) Check(ctx context.Context) error {
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		return db.Explain(err)
	}
	if verdict != "ok" {
		return db.corrupt(errors.New(verdict))
	}
	return nil
}

// corrupt names .dump, since the sqlite3 of some systems lacks .recover. A dump that met damage ends in a rollback.
func (db *DB) corrupt(err error) error {
	const fix = "branches and worktrees are unharmed. Move it aside, with any -wal and -shm; " +
		"then start afresh, or salvage what can be read: " +
		"sqlite3 ASIDE .dump | sed '$s/.*/COMMIT; PRAGMA user_version=%d; PRAGMA journal_mode=WAL;/' | sqlite3 %s"
	return fault.New(fault.StoreCorrupt, "%s is damaged: %w", db.path, err).
		WithFix(fix, db.format, shellwords.Join(db.path))
}

// BadRow is a row that cannot be read, in a database that is otherwise sound. Explain says how to drop it.
type BadRow struct {
	Table string
	// Where is the SQL condition that finds it.
	Where string
	Err   error
}

func (b *BadRow) Error() string {
	return fmt.Sprintf("the row of %s where %s cannot be read: %v", b.Table, b.Where, b.Err)
}

// Quote makes an SQL literal, for BadRow.Where.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func (db *DB) badRow(b *BadRow) error {
	drop := shellwords.Join("sqlite3", db.path, "DELETE FROM "+b.Table+" WHERE "+b.Where)
	return fault.New(fault.StoreCorrupt, "%s is damaged: %w", db.path, b).
		WithFix("keep a copy of the file, then mend that row or drop it: %s", drop)
}

// All runs a query and scans each row.
func All[T any](
	ctx context.Context, q Querier, scan func(*sql.Rows) (T, error), query string, args ...any,
) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()

	var all []T
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}
