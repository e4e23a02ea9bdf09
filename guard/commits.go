package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agents/guard/internal/call"
	"agents/guard/internal/commits"
	"agents/guard/internal/disk"
	"agents/guard/internal/ledger"
	"agents/guard/internal/rules"
	"agents/internal/fault"
	"agents/internal/git"
)

// PreCommit judges the staged added lines, and records them as agent "pre-commit".
// Like the hook it fails open: the error says what went unchecked, and only the verdict refuses.
func (s *Site) PreCommit(ctx context.Context) (Verdict, error) {
	own, told, unchecked := s.judgeStaged(ctx)
	v := own
	if told != nil {
		v = append(slices.Clone(own), Fired{Finding: *told, Refused: true})
	}
	unchecked = join(unchecked, s.faults)
	refusal, refused := v.Refusal()
	unchecked = join(unchecked, s.record(ctx, ledger.Record{Agent: ledger.AtCommit, Fired: own, Refused: refused}, unchecked))
	if refused {
		s.tellLead(refusal)
	} else if unchecked != nil && s.settings.FailClosed {
		v = append(v, Fired{Finding: uncheckedFinding(unchecked), Refused: true})
	}
	return v, unchecked
}

// judgeStaged returns what this machine found, and any refusal by the team's service.
func (s *Site) judgeStaged(ctx context.Context) (own Verdict, told *Finding, unchecked error) {
	if s.Endpoint() == "" {
		findings, err := s.staged(ctx, s.scene, nil)
		return s.verdict(findings...), nil, join(err, s.checkRules())
	}
	var changes []call.Change
	findings, err := s.staged(ctx, rules.Scene{Allowed: s.scene.Allowed}, &changes)
	if own = s.verdict(findings...); !own.alwaysRefuses() {
		told, unchecked = s.askTeamAtCommit(ctx, changes)
	}
	return own, told, join(err, unchecked)
}

func (s *Site) staged(ctx context.Context, scene rules.Scene, keep *[]call.Change) ([]Finding, error) {
	repo, err := s.repo()
	if err != nil {
		return nil, err
	}
	if index := os.Getenv("GIT_INDEX_FILE"); index != "" { // `git commit -a` stages into an index of its own
		repo = repo.WithEnv("GIT_INDEX_FILE=" + disk.Join(s.dir, index))
	}
	files, err := commits.Changed(ctx, repo, "--cached")
	if err == nil && s.scene.Disk.Exists(filepath.Join(s.scene.Here.GitDir, "MERGE_HEAD")) {
		var own []commits.File // what a merge takes whole from the other side is not added by it
		own, err = commits.Changed(ctx, repo, "--cached", "MERGE_HEAD")
		files = slices.DeleteFunc(files, func(f commits.File) bool {
			return !slices.ContainsFunc(own, func(o commits.File) bool { return o.Path == f.Path })
		})
	}
	findings, unjudged := judgeFiles(ctx, repo, files, scene, keep)
	for _, f := range unjudged {
		err = join(err, errors.New(f.Summary))
	}
	return findings, err
}

// Judgement is what `judge` found.
type Judgement struct {
	Findings []Finding
	Files    int // added or changed
}

// Judge judges what head adds to base, by the rules of base and whatever the stage.
// An error means that something could not be judged; the findings made stand beside it.
func (s *Site) Judge(ctx context.Context, base, head string) (Judgement, error) {
	repo, err := s.repo()
	if err != nil {
		return Judgement{}, err
	}
	var ids [2]string
	for i, ref := range []string{base, head} {
		if ids[i], err = repo.Run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}"); err != nil {
			return Judgement{}, fault.New(fault.InvalidInput, "%q is not a commit here", ref).WithFix("fetch it; under GitHub Actions, check out with fetch-depth: 0")
		}
	}
	fork, err := repo.Run(ctx, "merge-base", ids[0], ids[1])
	if err != nil {
		return Judgement{}, fault.New(fault.InvalidInput, "%s and %s have no commit in common here", base, head).
			WithFix("fetch the whole history; under GitHub Actions, check out with fetch-depth: 0")
	}
	files, err := commits.Changed(ctx, repo, fork, ids[1])
	if err != nil {
		return Judgement{}, err
	}
	file, broken := rulesAt(ctx, repo, ids[0], base)
	if _, err := rulesAt(ctx, repo, ids[1], head); broken == nil { // once merged, it would fail every later run
		broken = err
	}
	findings, unjudged := judgeFiles(ctx, repo, files, rules.Scene{
		Rules:   func() *rules.File { return file },
		Allowed: func() []rules.Allow { return file.Allows },
	}, nil)
	return Judgement{Findings: append(findings, unjudged...), Files: len(files)}, broken
}

// judgeFiles judges what each file adds. One that cannot be judged is a finding of its own.
// Each change is also appended to keep, unless that is nil.
func judgeFiles(ctx context.Context, repo git.Repo, files []commits.File, scene rules.Scene, keep *[]call.Change) (findings, unjudged []Finding) {
	scene = rules.Scene{Root: repo.Dir, TextOnly: true, Rules: scene.Rules, Allowed: scene.Allowed}
	for change, err := range commits.Read(ctx, repo, repo.Dir, files) {
		if path := strings.TrimPrefix(change.Path, repo.Dir+"/"); err != nil {
			unjudged = append(unjudged, Finding{Rule: "guard/unchecked", Path: path, Summary: fmt.Sprintf("%s cannot be judged: %v.", path, err),
				Fix: Fix{Summary: "Keep the file out of git, or have a person review it."}})
			continue
		}
		findings = append(findings, rules.Judge(call.Call{Changes: []call.Change{change}}, &scene)...)
		if keep != nil {
			*keep = append(*keep, change)
		}
	}
	return findings, unjudged
}
