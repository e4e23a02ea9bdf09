package guard

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"agents/guard/internal/argv"
	"agents/guard/internal/rules"
	"agents/internal/config"
	"agents/internal/fault"
	"agents/internal/jsonedit"
	"agents/internal/text"
)

// The modes of a machine.
const (
	modeManaged = "managed"
	modeObserve = "observe"
	modeEnforce = "enforce"
)

type settings = config.Guard

// readSettings takes each setting from the environment, then the repository's
// file, then config.toml. After an error it still returns what could be read.
func readSettings(own config.Home, file string) (settings, error) {
	machine, configErr := own.Load()
	repo, repoErr := readRepoSettings(file)
	s := machine.Guard
	s.Project = cmp.Or(os.Getenv("AGENTS_GUARD_PROJECT"), repo.Project, s.Project)
	s.Developer = cmp.Or(os.Getenv("AGENTS_GUARD_DEVELOPER"), s.Developer)
	s.Endpoint = cmp.Or(os.Getenv("AGENTS_GUARD_ENDPOINT"), repo.Endpoint, s.Endpoint)
	s.Mode = cmp.Or(os.Getenv("AGENTS_GUARD_MODE"), repo.Mode, s.Mode, modeManaged)
	s.APIKeyFile = config.ExpandHome(cmp.Or(os.Getenv("AGENTS_GUARD_API_KEY_FILE"), repo.APIKeyFile, s.APIKeyFile))
	s.AdminKeyFile = cmp.Or(os.Getenv("AGENTS_GUARD_ADMIN_KEY_FILE"), s.AdminKeyFile)
	s.FailClosed = failClosed(s.FailClosed)
	modeErr := checkMode(s.Mode)
	if modeErr != nil {
		s.Mode = modeManaged
	}
	var stageErr error
	if !slices.Contains([]string{"", rules.Observe, rules.Enforce}, s.DefaultStage) {
		stageErr = fault.New(fault.InvalidInput, "%s: default_stage is %q", own.ConfigFile(), s.DefaultStage).WithFix(`write "observe" or "enforce"`)
	}
	return s, errors.Join(configErr, repoErr, modeErr, stageErr)
}

func failClosed(otherwise bool) bool {
	if value := os.Getenv("AGENTS_GUARD_FAIL_CLOSED"); value != "" {
		return argv.In(strings.ToLower(value), "1 true yes on")
	}
	return otherwise
}

func checkMode(mode string) error {
	if modes := []string{modeManaged, modeObserve, modeEnforce}; !slices.Contains(modes, mode) {
		return fault.New(fault.InvalidInput, "the guard has no mode %q", mode).WithFix("%s", text.Suggest(mode, modes))
	}
	return nil
}

func readRepoSettings(file string) (settings, error) {
	var s settings
	source, err := text.ReadFile(file, maxRulesFile)
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(source) == "" {
		return s, nil
	} else if err != nil {
		return s, err
	}
	root, err := jsonedit.Parse(source)
	if err == nil && root.Kind != jsonedit.Object {
		err = errors.New("line 1: expected an object")
	}
	if err != nil {
		return s, fault.New(fault.InvalidInput, "%s: %w", file, err).WithFix("mend that line")
	}
	keys, fields := []string{"project", "endpoint", "mode", "api_key_file"}, []*string{&s.Project, &s.Endpoint, &s.Mode, &s.APIKeyFile}
	for _, item := range root.Items {
		if i := slices.Index(keys, item.Key); i >= 0 {
			*fields[i] = strings.TrimSpace(item.Text())
		} else {
			err = fault.New(fault.InvalidInput, "%s: unknown key %q", file, item.Key).WithFix("%s", text.Suggest(item.Key, keys))
		}
	}
	return s, err
}
