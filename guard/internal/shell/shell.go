// Package shell works out, without running it, which programs a command line
// would start and which files it would change. What cannot be known ahead of
// time is carried along as call.Unknown.
package shell

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agents/guard/internal/call"
	"agents/guard/internal/disk"
	"agents/internal/git"
)

const (
	// maxFrames bounds the parser's recursion: Go cannot recover from a stack overflow.
	maxFrames = 4000
	maxDepth  = 250
	// maxRepeats bounds the statements read again for loops and functions, and
	// maxExpansion the text that variables and files add, so that time stays in line with size.
	maxRepeats   = 20_000
	maxExpansion = 64 << 20
	maxGlobs     = 32
	// maxEffects and maxTree bound the memory for what is read, and for what is parsed.
	maxEffects = 200_000
	maxTree    = 512 << 20
)

var (
	errTooDeep = errors.New("it is nested too deeply")
	errTooLong = errors.New("it has too many parts")
)

// Setting is what a command line starts with.
type Setting struct {
	Disk         disk.Disk
	Home         string
	Temp         string
	git.Location                          // of the checkout that it runs in, if any
	Getenv       func(name string) string // nil for an empty environment
}

// Read fills in the commands and changes of c.Script. After an error, c has
// those of the part that could be read.
func Read(c *call.Call, in Setting) error {
	r := &reader{Setting: in, call: c, written: map[string]string{}, links: map[string]string{}, funcs: map[string]*syntax.Stmt{}}
	top := &scope{dir: c.Dir}
	if script := strings.ReplaceAll(c.Script, call.Unknown, ""); c.PowerShell {
		r.powershell(script, top)
	} else {
		r.script(script, top, stream{})
	}
	if r.err != nil {
		return fmt.Errorf("the command could not be read to its end: %w", r.err)
	}
	return nil
}

type reader struct {
	Setting
	call    *call.Call
	written map[string]string // files whose whole text this command line wrote
	links   map[string]string // links that it made
	funcs   map[string]*syntax.Stmt

	depth, repeating, repeats, expanded, globs int
	err                                        error
}

// scope is the state of one shell or subshell.
type scope struct {
	parent      *scope
	dir, oldDir string
	pushed      []string
	vars        map[string][]string
	env         map[string]string // never changed in place: commands share it
}

// stream is what a command reads, and whether anything reads what it prints.
type stream struct {
	in     string
	wanted bool
}

func (s *scope) child() *scope { return &scope{parent: s, dir: s.dir, oldDir: s.oldDir, env: s.env} }

func (s *scope) set(name string, values ...string) {
	if s.vars == nil {
		s.vars = map[string][]string{}
	}
	s.vars[name] = values
	for _, steering := range []string{"GIT_", "AGENTS_", "TMUX", "HUSKY"} {
		if strings.HasPrefix(name, steering) && len(s.env) < 64 {
			env := map[string]string{}
			maps.Copy(env, s.env)
			env[name], s.env = strings.Join(values, " "), env
		}
	}
}

func (s *scope) chdir(dir string) {
	if s.oldDir, s.dir = s.dir, dir; len(dir) > 4096 {
		s.dir = call.Unknown
	}
}

// enter goes one level deeper, if the bounds allow. leave must follow.
func (r *reader) enter() bool {
	if r.depth++; r.depth > maxDepth {
		r.err = errTooDeep
	}
	if len(r.call.Commands)+len(r.call.Changes) > maxEffects {
		r.err = errTooLong
		return false
	}
	return r.depth <= maxDepth
}

func (r *reader) leave() { r.depth-- }

// afford counts text that the command line did not spell out.
func (r *reader) afford(text string) string {
	if r.expanded += len(text); r.expanded > maxExpansion {
		return call.Unknown
	}
	return text
}

// script reads shell source and returns what it prints.
func (r *reader) script(src string, s *scope, std stream) string {
	if r.depth > 0 {
		// The parser drops NUL, so a private-use character stands in for it meanwhile.
		src = strings.ReplaceAll(r.afford(src), call.Unknown, hidden)
		r.expanded += 1 << 10 // each parser costs about this much
	}
	stmts, err := parse(src, syntax.LangBash)
	if err != nil && !isBound(err) {
		// A shell ends an open here-document with the text, and the user's shell may be zsh.
		if _, name, open := strings.Cut(err.Error(), "unclosed here-document "); open {
			stmts, err = parse(src+"\n"+strings.Trim(name, "`'\"")+"\n", syntax.LangBash)
		} else if other, zshErr := parse(src, syntax.LangZsh); zshErr == nil {
			stmts, err = other, nil
		}
	}
	if err != nil {
		r.err = plain(err)
	}
	return r.list(stmts, s, std)
}

const hidden = "\uE000"

func isBound(err error) bool { return errors.Is(err, errTooDeep) || errors.Is(err, errTooLong) }

// plain keeps the command's own text, which may hold a credential, out of an error.
func plain(err error) error {
	var bad syntax.ParseError
	switch {
	case isBound(err):
		return err
	case errors.As(err, &bad):
		return fmt.Errorf("line %d is not valid shell", bad.Pos.Line())
	}
	return errors.New("it is not valid shell")
}

// parse also returns the statements before an error, since a shell would have run them.
func parse(src string, lang syntax.LangVariant) ([]*syntax.Stmt, error) {
	var stmts []*syntax.Stmt
	source := &shallow{Reader: strings.NewReader(strings.ToValidUTF8(src, "?"))}
	var failed error
	for stmt, err := range syntax.NewParser(syntax.Variant(lang)).StmtsSeq(source) {
		if failed = cmp.Or(failed, err); failed == nil {
			stmts = append(stmts, stmt)
		}
	}
	return stmts, cmp.Or(source.stopped, failed)
}

// shallow stops feeding the parser once its stack is deep or its tree is huge. The parser
// reads a small buffer at a time, so this bounds every kind of nesting with no second grammar.
type shallow struct {
	io.Reader
	reads   int
	stopped error
}

func (s *shallow) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if runtime.Callers(maxFrames, frame[:]) > 0 {
		s.stopped = errTooDeep
	}
	if s.reads++; s.reads%256 == 0 {
		var memory runtime.MemStats
		if runtime.ReadMemStats(&memory); memory.HeapAlloc > maxTree {
			s.stopped = errTooLong
		}
	}
	if s.stopped != nil {
		return 0, s.stopped
	}
	return s.Reader.Read(p)
}
