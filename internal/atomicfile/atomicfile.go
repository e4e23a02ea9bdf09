// Package atomicfile is the one door for changing files. A reader sees each change whole or not at all, and tests
// can kill the program on either side of it.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"agents/internal/clock"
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
	f, err := claim(filepath.Join(dir, inFlight), func(name string) (*os.File, error) {
		return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	})
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && sync {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Chmod(perm)); err == nil {
		err = Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return errors.Join(err, f.Close())
}

// Append adds data to path in one write, so that appends from several processes do not mix.
func Append(path string, data []byte, perm fs.FileMode) error {
	defer crash.Point()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

// Rename is os.Rename.
func Rename(from, to string) error {
	crash.Point()
	return done(os.Rename(from, to))
}

// Remove is os.Remove.
func Remove(path string) error { return done(os.Remove(path)) }

// RemoveAll is os.RemoveAll. Where half a folder would mislead, rename it first.
func RemoveAll(path string) error { return done(os.RemoveAll(path)) }

func done(err error) error {
	if err == nil {
		crash.Point()
	}
	return err
}

// Last returns a name for a file of dir that sorts after all that were named so, whatever the clock has done.
func Last(dir, suffix string) string {
	var last int64
	entries, _ := os.ReadDir(dir)
	for _, entry := range slices.Backward(entries) {
		stamp, _, _ := strings.Cut(entry.Name(), "-")
		if last, _ = strconv.ParseInt(stamp, 10, 64); last > 0 {
			break
		}
	}
	return filepath.Join(dir, fmt.Sprintf("%020d-%s", clock.After(time.Unix(0, last)).UnixNano(), suffix))
}
