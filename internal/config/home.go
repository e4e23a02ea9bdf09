// Package config reads what users set: where state lives, config.toml and a repository's .agents.toml.
package config

import (
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"agents/internal/fault"
)

// Home is where agents keeps its files. Both paths are absolute.
type Home struct {
	State  string
	Config string
}

// FindHome follows AGENTS_HOME, else the XDG base directories. It makes nothing.
func FindHome() (Home, error) {
	if dir := os.Getenv("AGENTS_HOME"); dir != "" {
		dir, err := filepath.Abs(dir)
		return Home{State: dir, Config: dir}, err
	}
	state, err := xdg("XDG_STATE_HOME", ".local/state")
	if err != nil {
		return Home{}, err
	}
	conf, err := xdg("XDG_CONFIG_HOME", ".config")
	return Home{State: state, Config: conf}, err
}

func xdg(variable, fallback string) (string, error) {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "agents"), nil
	}
	home, err := UserHome()
	return filepath.Join(home, fallback, "agents"), err
}

// UserHome is the user's home folder, also under a timer that sets no HOME.
func UserHome() (string, error) {
	if dir := os.Getenv("HOME"); dir != "" {
		return dir, nil
	}
	if u, err := user.Current(); err == nil && u.HomeDir != "" {
		return u.HomeDir, nil
	}
	return "", fault.New(fault.InvalidInput, "there is no home folder to keep state in").WithFix("set AGENTS_HOME or HOME")
}

// ConfigFile is the path of config.toml.
func (h Home) ConfigFile() string { return filepath.Join(h.Config, "config.toml") }

// Database is the path of the store.
func (h Home) Database() string { return filepath.Join(h.State, "agents.db") }

// Project is a project's folder.
func (h Home) Project(slug string) string { return filepath.Join(h.State, "projects", slug) }

// ExpandHome resolves a leading "~/".
func ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"+string(os.PathSeparator)); ok {
		if home, err := UserHome(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}
