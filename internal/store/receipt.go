package store

import (
	"context"
	"database/sql"
	"strconv"
	"time"
)

// ReceiptSchema belongs in the first migration of a database that keeps receipts.
const ReceiptSchema = `
CREATE TABLE receipts (
	seq     INTEGER PRIMARY KEY,
	id      TEXT NOT NULL, -- empty unless it was issued away from the store
	what    TEXT NOT NULL,
	project TEXT NOT NULL,
	thread  TEXT NOT NULL,
	who     TEXT NOT NULL,
	at      INTEGER NOT NULL,
	confirm TEXT NOT NULL,
	detail  TEXT NOT NULL
);
CREATE INDEX receipts_by_project ON receipts (project);
`

// Receipt records one write.
type Receipt struct {
	ID      string    `json:"id"`
	What    string    `json:"what"`
	Project string    `json:"project,omitempty"`
	Thread  string    `json:"thread,omitempty"`
	Who     string    `json:"who"`
	When    time.Time `json:"when"`
	Confirm string    `json:"confirm,omitempty"`
	Detail  string    `json:"detail,omitempty"`
}

// Now is the time as records keep it: UTC, in whole seconds.
func Now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// AddReceipt stores r and returns it with its id and time. Call it in the transaction of the write itself.
func AddReceipt(ctx context.Context, tx Querier, r Receipt) (*Receipt, error) {
	if r.When.IsZero() {
		r.When = Now()
	}
	var seq int64
	err := tx.QueryRowContext(ctx,
		`INSERT INTO receipts (id, what, project, thread, who, at, confirm, detail) VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING seq`,
		r.ID, r.What, r.Project, r.Thread, r.Who, r.When.Unix(), r.Confirm, r.Detail).Scan(&seq)
	if err != nil {
		return nil, err
	}
	r.number(seq)
	return &r, nil
}

func (r *Receipt) number(seq int64) {
	if r.ID == "" {
		r.ID = "r" + strconv.FormatInt(seq, 10)
	}
}

// Receipts returns a project's receipts, oldest first.
func Receipts(ctx context.Context, q Querier, project string) ([]Receipt, error) {
	return All(ctx, q, func(rows *sql.Rows) (Receipt, error) {
		r := Receipt{Project: project}
		var seq, at int64
		err := rows.Scan(&seq, &r.ID, &r.What, &r.Thread, &r.Who, &at, &r.Confirm, &r.Detail)
		r.When = time.Unix(at, 0).UTC()
		r.number(seq)
		return r, err
	}, `SELECT seq, id, what, thread, who, at, confirm, detail FROM receipts WHERE project = ? ORDER BY seq`, project)
}
