package guard

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"agents/guard/internal/rules"
	"agents/internal/git"
	"agents/internal/text"
)

const maxRulesFile = 1 << 20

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

// cloneRules are those of the rules file in the user's clone, as far as it can be read.
func (s *Site) cloneRules() *rules.File {
	file, _ := s.rules()
	return file
}

// checkRules returns what is wrong with the rules file.
func (s *Site) checkRules() error {
	file, err := s.rules()
	if err != nil {
		return err
	}
	return file.Check()
}

// CountRules returns the number of the project's architecture rules, or what is wrong with their file.
func (s *Site) CountRules() (int, error) { return len(s.cloneRules().Rules), s.checkRules() }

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

// rulesAt reads the rules of a commit. After an error the file has none.
func rulesAt(ctx context.Context, repo git.Repo, commit, ref string) (*rules.File, error) {
	if entry, err := repo.Run(ctx, "ls-tree", commit, "--", rules.FileName); err == nil && entry == "" {
		return rules.BuiltIn(), nil
	}
	source, err := repo.Pipe(ctx, nil, "cat-file", "blob", commit+":"+rules.FileName)
	if err != nil {
		return &rules.File{}, err
	}
	file, err := rules.Parse(ref+":"+rules.FileName, text.Decode([]byte(source)))
	if err != nil {
		return &rules.File{}, err
	}
	return file, file.Check()
}
