package guard

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agents/guard/internal/argv"
	"agents/guard/internal/disk"
	"agents/guard/internal/rules"
	"agents/guard/internal/wire"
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
// file, then config.toml. After an error it still sets what could be read.
func (s *Site) readSettings(own config.Home) error {
	machine, configErr := own.Load()
	repo, repoErr := readRepoSettings(s.settingsFile())
	agreedErr := s.dropUnagreed(&repo, machine.Guard)
	s.settings = machine.Guard
	set := &s.settings
	set.Project = cmp.Or(os.Getenv("AGENTS_GUARD_PROJECT"), repo.Project, set.Project)
	set.Developer = cmp.Or(os.Getenv("AGENTS_GUARD_DEVELOPER"), set.Developer)
	set.Endpoint = cmp.Or(os.Getenv("AGENTS_GUARD_ENDPOINT"), repo.Endpoint, set.Endpoint)
	set.Mode = cmp.Or(os.Getenv("AGENTS_GUARD_MODE"), repo.Mode, set.Mode, modeManaged)
	set.APIKeyFile = cmp.Or(os.Getenv("AGENTS_GUARD_API_KEY_FILE"), repo.APIKeyFile, set.APIKeyFile)
	set.AdminKeyFile = cmp.Or(os.Getenv("AGENTS_GUARD_ADMIN_KEY_FILE"), set.AdminKeyFile)
	set.FailClosed = failClosed(set.FailClosed)
	modeErr := checkMode(set.Mode)
	if modeErr != nil {
		set.Mode = modeManaged
	}
	var stageErr error
	if !slices.Contains([]string{"", rules.Observe, rules.Enforce}, set.DefaultStage) {
		stageErr = fault.New(fault.InvalidInput, "%s: default_stage is %q", own.ConfigFile(), set.DefaultStage).WithFix(`write "observe" or "enforce"`)
	}
	return join(configErr, repoErr, agreedErr, modeErr, stageErr)
}

// dropUnagreed takes out of a repository's settings an endpoint or a key that no one on this machine chose.
// Otherwise whoever wrote the file would be sent the user's keys and calls.
func (s *Site) dropUnagreed(repo *settings, machine settings) error {
	if repo.Endpoint == "" && repo.APIKeyFile == "" || sameEndpoint(repo.Endpoint, machine.Endpoint) || sameEndpoint(repo.Endpoint, os.Getenv("AGENTS_GUARD_ENDPOINT")) {
		return nil
	}
	agreed, err := s.files.Agreed(s.scene.Disk.Resolve(filepath.Dir(s.settingsFile())))
	var dropped []string
	if repo.Endpoint != "" && !sameEndpoint(repo.Endpoint, agreed.Endpoint) {
		dropped, repo.Endpoint = append(dropped, "the endpoint "+rules.Safe(repo.Endpoint)), ""
	}
	if repo.APIKeyFile != "" && (len(dropped) > 0 || s.keyPath(repo.APIKeyFile) != s.keyPath(agreed.APIKeyFile)) {
		dropped, repo.APIKeyFile = append(dropped, "the api_key_file"), "" // unquoted: it may be the key itself
	}
	if len(dropped) > 0 {
		s.ignored = fault.New(fault.WrongState, "ignoring %s in %s, which agents guard connect was not given on this machine", strings.Join(dropped, " and "), s.settingsFile()).
			WithFix("if you trust that file, run agents guard connect there with the same --endpoint and --api-key-file")
	}
	return err
}

func sameEndpoint(a, b string) bool {
	return a != "" && wire.Client{Endpoint: a}.URL("") == wire.Client{Endpoint: b}.URL("")
}

// keyPath is the file that an api_key_file names.
func (s *Site) keyPath(file string) string {
	return s.scene.Disk.Resolve(disk.Join(s.clone(), config.ExpandHome(file)))
}

// Ignored says what of the repository's settings is not honoured and how to change that, or is empty.
func (s *Site) Ignored() []string {
	if s.ignored == nil {
		return nil
	}
	return []string{s.ignored.Message + "; " + s.ignored.Fix}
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
		if i := slices.Index(keys, item.Key); i >= 0 && item.Kind != jsonedit.String && item.Raw != "null" {
			err = fault.New(fault.InvalidInput, "%s: %s is not a string", file, item.Key).WithFix("write its value in double quotes")
		} else if i >= 0 {
			*fields[i] = strings.TrimSpace(item.Text())
		} else {
			err = fault.New(fault.InvalidInput, "%s: unknown key %q", file, item.Key).WithFix("%s", text.Suggest(item.Key, keys))
		}
	}
	return s, err
}
