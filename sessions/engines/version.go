package engines

import (
	"context"
	"errors"
	"os/exec"
	"time"

	"agents/internal/fault"
	"agents/internal/text"
	"agents/threads"
)

var versionNumber = pattern(`\d+(\.\d+)+`)

// Version asks an installed engine for its version. It returns "" if the reply holds none.
func Version(ctx context.Context, e threads.Engine) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	argv := append(Start{Engine: e}.program(), "--version")
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		said := err.Error()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
			said = text.Clip(text.OneLine(string(exit.Stderr)), 300)
		}
		return "", fault.New(fault.EngineMissing, "%s --version fails: %s", argv[0], said).WithFix("install it again")
	}
	return versionNumber().FindString(string(out)), nil
}
