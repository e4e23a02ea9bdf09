package text

import (
	"slices"
	"strings"
)

// Redactor returns a replacer that hides the values of the variables in env whose names suggest a secret.
func Redactor(env []string) *strings.Replacer {
	const shortest = 8 // a shorter value would also match ordinary words
	var pairs []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		secret := slices.ContainsFunc(strings.Split(strings.ToUpper(name), "_"), func(word string) bool {
			return word == "PAT" || word == "PASS" || slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIALS"},
				func(sign string) bool { return strings.HasSuffix(word, sign) })
		})
		if secret && len(value) >= shortest && value[0] != '/' {
			pairs = append(pairs, value, "[$"+name+"]")
		}
	}
	return strings.NewReplacer(pairs...)
}
