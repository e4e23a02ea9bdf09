package threads

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

func TestIDFrom(t *testing.T) {
	for task, want := range map[string]ID{
		"fix the login bug":                           "fix-login-bug",
		"Please add a --dry-run flag to the importer": "add-dry-run",
		"Don't crash on café names":                   "dont-crash-cafe",
		"internationalisation documentation pass":     "internationalisation",
		"修复登录":                                        "task",
	} {
		if got := IDFrom(task); got != want {
			t.Errorf("%q is named %q, want %q", task, got, want)
		}
	}
}

func TestMadeNamesAreValid(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.OneOf(rapid.String(), rapid.StringMatching(`[-a-zA-Z0-9_. ]{0,80}`)).Draw(t, "text")
		n := rapid.IntRange(1, 5000).Draw(t, "n")
		for _, name := range []string{string(Numbered(SlugFrom(s), n)), string(Numbered(IDFrom(s), n))} {
			if err := checkName("name", name); err != nil {
				t.Fatal(err)
			}
		}
	})
}
