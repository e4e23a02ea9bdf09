//go:build !cgo

package build

// Cgo reports whether this binary has SQLite, which is C.
const Cgo = false
