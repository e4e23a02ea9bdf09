// Package lock gives processes turns through file locks, which the kernel frees when their holder dies.
package lock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Take waits for the lock at path and returns the function that frees it.
func Take(ctx context.Context, path string) (release func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return wait(ctx, flock.New(path))
}

// TakeFolder is Take on a folder itself, for where no file of ours should be left.
func TakeFolder(ctx context.Context, dir string) (release func(), err error) {
	return wait(ctx, flock.New(dir, flock.SetFlag(os.O_RDONLY)))
}

func wait(ctx context.Context, l *flock.Flock) (release func(), err error) {
	if _, err := l.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", l.Path(), err)
	}
	return func() { _ = l.Unlock() }, nil
}

// Try takes the lock if it is free and can be had; otherwise it returns nil.
func Try(path string) (release func()) {
	l := flock.New(path)
	if ok, _ := l.TryLock(); !ok {
		return nil
	}
	return func() { _ = l.Unlock() }
}

// Held reports whether some process holds the lock. It needs no write access.
func Held(path string) bool {
	l := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := l.TryRLock()
	_ = l.Unlock()
	return err == nil && !free
}
