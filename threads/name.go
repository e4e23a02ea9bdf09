package threads

import (
	"strings"

	"agents/internal/fault"
	"agents/internal/text"
)

// Slug names a project.
type Slug string

// ID names a thread within its project.
type ID string

const maxName = 32

// ParseSlug checks a project's name. What passes is safe in a path, a ref and a tmux name.
func ParseSlug(s string) (Slug, error) { return Slug(s), checkName("slug", s) }

// ParseID checks a thread's name, as ParseSlug does.
func ParseID(s string) (ID, error) { return ID(s), checkName("thread id", s) }

func checkName(what, s string) error {
	stray := strings.ContainsFunc(s, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' })
	if s == "" || s[0] == '-' || stray || len(s) > maxName {
		return fault.New(fault.InvalidInput, "%q is not a valid %s", text.Clip(s, 80), what).
			WithFix("use at most %d lower-case letters, digits and dashes, starting with a letter or digit", maxName)
	}
	return nil
}
