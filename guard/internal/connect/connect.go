// Package connect installs the guard's hooks in a repository and takes them out
// again, leaving every file of the user's byte for byte as it was.
package connect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agents/guard/internal/disk"
	"agents/guard/internal/formats"
	"agents/guard/internal/rules"
	"agents/internal/atomicfile"
	"agents/internal/git"
	"agents/internal/jsonedit"
)

// Request is one checkout to connect.
type Request struct {
	git.Location
	Program  string // the path of agents
	Agents   []formats.Agent
	Settings map[string]string // members to set in .agents-guard.json
}

// Result is what was done, and what the user should know.
type Result struct {
	Files []string // from the top of the checkout
	Notes []string
}

// plan gathers every change before any is made, so that a file which cannot be read stops them all.
type plan struct {
	Request
	Result
	journal *journal
	writes  []write
	hidden  []string // patterns for info/exclude
}

type write struct {
	*edit
	content string
}

// Connect installs the hooks. Doing it twice is the same as once.
func Connect(ctx context.Context, req Request) (Result, error) {
	j, err := loadJournal(req.Location)
	if err != nil {
		return Result{}, err
	}
	p := &plan{Request: req, journal: j}
	for _, agent := range req.Agents {
		err = cmp.Or(err, p.register(ctx, agent))
	}
	if err = cmp.Or(err, p.settings(ctx), p.preCommit(ctx)); err != nil {
		return Result{}, err
	}
	p.exclude()
	if !slices.Contains(j.Folders, req.Top) {
		j.Folders = append(j.Folders, req.Top)
	}
	if err := j.save(req.Location); err != nil {
		return Result{}, err
	}
	for _, w := range slices.Backward(p.writes) { // info/exclude first, so that git status never changes
		if err := w.apply(); err != nil {
			return Result{}, err
		}
	}
	if slices.ContainsFunc(req.Agents, isMuse) && p.journal.has(req.Top+"/"+museManifest()) {
		p.Notes = append(p.Notes, installMuse(ctx, req.Top)...)
	}
	return p.Result, nil
}

func (w write) apply() error {
	if err := os.MkdirAll(filepath.Dir(w.Path), 0o755); err != nil {
		return err
	}
	if _, err := os.Lstat(w.Aside); w.Aside != "" && err != nil {
		if err := atomicfile.Rename(w.Path, w.Aside); err != nil {
			return err
		}
	}
	return atomicfile.Write(w.Path, []byte(w.content), modeOf(w.Path, w.Mode))
}

// read returns nil for a file that is not there.
func read(path string) (*string, error) {
	raw, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	return new(string(raw)), err
}

func orEmpty(content *string) string { return *cmp.Or(content, new("")) }

// put plans a file's new content. The edit that it returns is a dummy where nothing changes.
func (p *plan) put(path, folder string, current *string, next string) *edit {
	if current != nil && *current == next {
		return &edit{}
	}
	e := p.journal.note(path, folder, current, next)
	p.writes = append(p.writes, write{e, next})
	return e
}

// own reports whether a file of the checkout may be edited, and if so hides it from git status.
func (p *plan) own(ctx context.Context, path string) bool {
	name, inside := strings.CutPrefix(path, p.Top+"/")
	if !inside || disk.Within(path, p.CommonDir) {
		return true
	}
	if tracked, _ := git.At(p.Top).Run(ctx, "ls-files", "--", ":(literal)"+name); tracked != "" {
		return false
	}
	p.Files = append(p.Files, name)
	p.hidden = append(p.hidden, "/"+strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name))
	return true
}

func (p *plan) settings(ctx context.Context) error {
	path := disk.Real().Resolve(filepath.Join(p.Top, rules.SettingsFile))
	if !p.own(ctx, path) {
		p.Notes = append(p.Notes, rules.SettingsFile+" is tracked, so it was not edited")
		return nil
	}
	current, err := read(path)
	if err != nil {
		return err
	}
	next := cmp.Or(orEmpty(current), "{}\n")
	for _, key := range slices.Sorted(maps.Keys(p.Settings)) {
		if next, err = jsonedit.Set(next, []string{key}, p.Settings[key]); err != nil {
			return unreadable(path, err)
		}
	}
	e := p.put(path, p.Top, current, next)
	if e.Keys == nil {
		e.Keys = map[string]string{"": ""}
	}
	maps.Copy(e.Keys, p.Settings)
	return nil
}

func (p *plan) exclude() {
	path := disk.Real().Resolve(p.ExcludeFile())
	current, _ := read(path) // one that cannot be read fails when it is written
	have := strings.Split(strings.ReplaceAll(orEmpty(current), "\r\n", "\n"), "\n")
	var lines []string
	for _, pattern := range p.hidden {
		if !slices.Contains(have, pattern) {
			lines = append(lines, pattern+"\n")
		}
	}
	p.appendLines(path, current, lines...)
}

func (p *plan) appendLines(path string, current *string, lines ...string) {
	if next := orEmpty(current); len(lines) > 0 {
		if next != "" && !strings.HasSuffix(next, "\n") {
			next += "\n"
		}
		e := p.put(path, "", current, next+strings.Join(lines, ""))
		e.Lines = append(e.Lines, lines...)
	}
}
