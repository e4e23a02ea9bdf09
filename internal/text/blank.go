package text

import (
	"strings"
	"unicode"
)

// Blank reports whether a reader would see nothing in s.
func Blank(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) })
}
