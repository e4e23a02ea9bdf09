// Package shellwords writes argument lists as POSIX shell, for commands that a person pastes or an engine runs.
package shellwords

import "strings"

// Join quotes each word that needs it. Unlike syntax.Quote it takes any text, control characters too,
// without the $'…' form that a plain sh lacks.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsFunc(word, special) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func special(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("-_./:,+@", r)
	return !plain
}
