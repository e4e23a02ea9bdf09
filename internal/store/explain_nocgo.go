//go:build !cgo

package store

import "agents/internal/fault"

// Explain names the one cause of every failure in a build without cgo.
func (db *DB) Explain(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.CgoMissing, "this binary was built without cgo, so it has no SQLite").
		WithFix("install a C compiler and build again with CGO_ENABLED=1")
}
