package config

import (
	"os"
	"path/filepath"
	"strings"

	"agents/internal/fault"
)

// Config is config.toml.
type Config struct {
	// WorktreeRoot holds <slug>/<id>. Unset, it is <repo>-threads beside each repository.
	WorktreeRoot string `toml:"worktree_root"`
	// PortBase is the first port that threads are given.
	PortBase int                `toml:"port_base"`
	Engines  map[string]Engine  `toml:"engines"`
	Machines map[string]Machine `toml:"machines"`
	Guard    Guard              `toml:"guard"`
	// Notify is a line of shell, or an argument list, to run when a thread enters one of the groups in NotifyOn.
	Notify   any      `toml:"notify"`
	NotifyOn []string `toml:"notify_on"`
}

// Load reads config.toml. With no file, everything has its default.
func (h Home) Load() (Config, error) {
	c := Config{PortBase: 20000, NotifyOn: []string{"waiting-on-you"}}
	if err := ReadTOML(h.ConfigFile(), &c); err != nil {
		return c, err
	}
	if c.PortBase < 1024 || c.PortBase > 65000 {
		return c, fault.New(fault.InvalidInput, "%s: port_base is %d", h.ConfigFile(), c.PortBase).
			WithFix("choose a port from 1024 to 65000")
	}
	if err := c.checkMachines(h.ConfigFile()); err != nil {
		return c, err
	}
	c.WorktreeRoot = ExpandHome(c.WorktreeRoot)
	if c.WorktreeRoot != "" && !filepath.IsAbs(c.WorktreeRoot) {
		return c, fault.New(fault.InvalidInput, "%s: worktree_root %q is relative", h.ConfigFile(), c.WorktreeRoot).
			WithFix("start it with / or ~/")
	}
	return c, c.checkNotify(h.ConfigFile())
}

// ExpandHome resolves a leading "~/".
func ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"+string(os.PathSeparator)); ok {
		if home, err := UserHome(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}
