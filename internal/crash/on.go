//go:build crashpoints

package crash

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
)

var passed atomic.Int64

// Point kills this process if AGENTS_CRASH_AT is "VERB:N" and this is that verb's Nth point. It first makes
// the file that AGENTS_CRASH_MARK names, and spares any process that finds it made.
func Point() {
	if len(os.Args) < 2 || os.Getenv("AGENTS_CRASH_AT") != fmt.Sprintf("%s:%d", os.Args[1], passed.Add(1)) {
		return
	}
	if _, err := os.OpenFile(os.Getenv("AGENTS_CRASH_MARK"), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}
