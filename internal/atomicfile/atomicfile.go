// Package atomicfile writes files that a reader sees whole or not at all.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"agents/internal/crash"
)

// Write replaces path by rename, once the data is on disk. It makes missing folders, private to the user.
// The file in flight has a name that starts with a dot.
func Write(path string, data []byte, perm fs.FileMode) error { return write(path, data, perm, true) }

// WriteUnsynced is Write without the wait for the disk, for what need not survive a power cut.
func WriteUnsynced(path string, data []byte, perm fs.FileMode) error {
	return write(path, data, perm, false)
}

func write(path string, data []byte, perm fs.FileMode, sync bool) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, ".tmp-*")
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && sync {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Chmod(perm), f.Close()); err == nil {
		crash.Point()
		err = os.Rename(f.Name(), path)
		crash.Point()
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// Append adds data to path in one write, so that appends from several processes do not mix.
func Append(path string, data []byte, perm fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
