// Package guard judges an agent's tool call before it runs. It refuses
// credentials, destroyed work and workers out of bounds, and observes a
// project's own rules until a person promotes them. It stops accidents: it is
// not a sandbox.
package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"agents/guard/internal/disk"
	"agents/guard/internal/ledger"
	"agents/guard/internal/rules"
	"agents/internal/config"
	"agents/internal/fault"
	"agents/internal/git"
	"agents/internal/text"
	"agents/threads"
)

// The values that the verbs print.
type (
	// Fix is what to do instead.
	Fix = rules.Fix
	// Finding is one rule firing.
	Finding = rules.Finding
	// Fired is a Finding, and whether its rule refused or only observed.
	Fired = ledger.Fired
	// Flag is one recorded Finding.
	Flag = ledger.Flag
	// Gap is one reason why calls were not judged in full.
	Gap = ledger.Gap
)

const maxRulesFile = 1 << 20

// Site is the guard as seen from one folder: its project, its settings and its stage.
type Site struct {
	dir      string
	scene    rules.Scene
	files    ledger.Files
	settings settings
	stage    rules.Stage
	rules    func() (*rules.File, error)
	// faults are what kept the site from being read in full. The always-on rules need none of it.
	faults error
	// ignored is set where the repository's file names an endpoint or a key that this machine never agreed to.
	ignored *fault.Error
}

// join is errors.Join for causes that are shown on one line.
func join(errs ...error) (all error) {
	for _, err := range errs {
		if all == nil {
			all = err
		} else if err != nil {
			all = fmt.Errorf("%w; %w", all, err)
		}
	}
	return all
}

// At reads what governs dir. It starts no process and opens no database.
func At(ctx context.Context, dir string) *Site {
	d := disk.Real()
	own, err := config.FindHome()
	home, _ := config.UserHome() // without one, no path is under it
	s := &Site{dir: d.Resolve(dir), files: ledger.Files{State: cmp.Or(own.State, os.DevNull)}, scene: rules.Scene{
		Disk: d,
		Home: d.Resolve(home),
		Temp: []string{d.Resolve(os.TempDir()), d.Resolve("/tmp"), d.Resolve("/var/tmp")},
		Own:  config.Home{State: d.Resolve(own.State), Config: d.Resolve(own.Config)},
	}}
	s.scene.Enter(dir)
	if s.scene.Here.Top == "" { // the agent has stepped out of its project
		if started := cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), os.Getenv("GEMINI_PROJECT_DIR")); filepath.IsAbs(started) {
			s.scene.Enter(started)
		}
	}
	if worker, is := threads.CurrentWorker(own); is {
		socket, _, _ := strings.Cut(cmp.Or(os.Getenv("AGENTS_TMUX_SOCKET"), os.Getenv("TMUX")), ",")
		s.scene.Worker, s.scene.Socket = &worker, d.Resolve(socket)
		if worker.Project != "" && worker.Thread != "" {
			s.files.Mailbox = threads.FolderOf(own, worker.Project, worker.Thread).Mailbox()
		}
	}
	settingsErr := s.readSettings(own)
	var stageErr error
	if s.Endpoint() != "" {
		s.stage = s.files.Heard(s.teamKey()).Stage
	} else if s.stage, stageErr = s.files.Stage(s.key()); s.stage == nil {
		s.stage = firstStage(s.settings.DefaultStage)
	}
	s.faults = join(err, settingsErr, stageErr)
	s.scene.RulesLocked = s.settings.Mode == modeEnforce || s.settings.Mode != modeObserve && s.stage.Name() == rules.Enforce
	s.rules = sync.OnceValues(s.readRules)
	s.scene.Rules = func() *rules.File {
		file, _ := s.rules()
		return file
	}
	s.scene.Allowed = sync.OnceValue(func() []rules.Allow { return s.committedAllows(ctx) })
	return s
}

// clone is the user's own checkout, which rules and settings are read from.
func (s *Site) clone() string {
	if here := s.scene.Here; here.Linked() {
		if mark, ok := threads.ReadMark(here.GitDir); ok && mark.Clone != "" {
			return mark.Clone
		}
	}
	return cmp.Or(s.scene.Here.Main(), s.scene.Root, s.dir)
}

// key names the project in the ledger: one repository with all its worktrees.
func (s *Site) key() string {
	return cmp.Or(strings.TrimSuffix(s.scene.Here.CommonDir, "/.git"), s.clone())
}

// Project is the project's name: its alias, or else its folder's.
func (s *Site) Project() string { return cmp.Or(s.settings.Project, filepath.Base(s.key())) }

// Stage is "observe" or "enforce". With an endpoint it is the team's, as last heard.
func (s *Site) Stage() string { return s.stage.Name() }

// settingsFile is the connected checkout's own, but never a worker's.
func (s *Site) settingsFile() string {
	if own := filepath.Join(s.scene.Here.Top, rules.SettingsFile); s.scene.Worker == nil && s.scene.Here.Linked() && s.scene.Disk.Exists(own) {
		return own
	}
	return filepath.Join(s.clone(), rules.SettingsFile)
}

// readRules returns a file with no rules along with any error.
func (s *Site) readRules() (*rules.File, error) {
	path := filepath.Join(s.clone(), rules.FileName)
	source, err := text.ReadFile(path, maxRulesFile)
	if errors.Is(err, fs.ErrNotExist) {
		return rules.BuiltIn(), nil
	}
	var file *rules.File
	if err == nil {
		file, err = rules.Parse(path, source)
	}
	return cmp.Or(file, &rules.File{}), err
}

// checkRules returns what is wrong with the rules file.
func (s *Site) checkRules() error {
	file, err := s.rules()
	if err != nil {
		return err
	}
	return file.Check()
}

// committedAllows asks git, so that an agent cannot exempt itself by an edit. It runs only once a rule has fired.
func (s *Site) committedAllows(ctx context.Context) []rules.Allow {
	if file, err := s.rules(); err == nil && len(file.Allows) == 0 {
		return nil
	}
	source, err := git.At(s.clone()).Pipe(ctx, nil, "cat-file", "blob", "HEAD:"+rules.FileName)
	if err != nil {
		return nil
	}
	file, err := rules.Parse(rules.FileName, text.Decode([]byte(source)))
	if err != nil {
		return nil
	}
	return file.Allows
}

// refuses reports whether a rule refuses here, given the stage and this machine's mode.
func (s *Site) refuses(rule string) bool {
	if s.settings.Mode == modeObserve {
		return rules.Watching().Refuses(rule)
	}
	return s.stage.Refuses(rule)
}

// Verdict is every rule that fired on a call.
type Verdict []Fired

func (s *Site) verdict(findings ...Finding) Verdict {
	v := make(Verdict, len(findings))
	for i, f := range findings {
		v[i] = Fired{Finding: f, Refused: s.refuses(f.Rule)}
	}
	return v
}

// Refusal returns the first finding that refuses.
func (v Verdict) Refusal() (Finding, bool) {
	for _, f := range v {
		if f.Refused {
			return f.Finding, true
		}
	}
	return Finding{}, false
}
