package secrets

import (
	"math/rand/v2"
	"regexp/syntax"
	"strings"
	"testing"
)

// invent returns random text that a pattern matches, so that no token is committed.
func invent(random *rand.Rand, re *syntax.Regexp) string {
	var out strings.Builder
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		var all []rune
		for i := 0; i < len(re.Rune); i += 2 {
			for c := re.Rune[i]; c <= re.Rune[i+1]; c++ {
				all = append(all, c)
			}
		}
		return string(all[random.IntN(len(all))])
	case syntax.OpAlternate:
		return invent(random, re.Sub[random.IntN(len(re.Sub))])
	case syntax.OpRepeat:
		for range re.Min {
			out.WriteString(invent(random, re.Sub[0]))
		}
	default:
		for _, sub := range re.Sub {
			out.WriteString(invent(random, sub))
		}
	}
	return out.String()
}

func TestEveryKindIsFoundAndMasked(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	made := func(pattern string) string {
		re, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		return invent(random, re)
	}
	for _, k := range kinds {
		for prefix := range strings.FieldsSeq(k.prefixes) {
			token := prefix + made(k.body)
			switch k.name {
			case "private-key":
				token += " OPENSSH PRIVATE KEY-----\n" + made(alnum+`{64}`)
			case "database-url":
				token = "mongodb+srv://app:" + made(alnum+`{12}`) + "@db.shop.io"
			case "telegram-token":
				token = made(`\d{9}`) + token
			}
			for _, text := range []string{token, "key = '" + token + "'\n", `"a\n` + token + `"`} {
				if found := Find(text); len(found) != 1 || found[0].Kind != k.name || strings.Contains(Mask(text), token) {
					t.Errorf("%s: %q gave %v", k.name, text, found)
				}
			}
			if found := Find("Qm9v" + token); !k.labelled && len(found) > 0 {
				t.Errorf("%s was found inside a blob", k.name)
			}
		}
	}
	if len(kinds) < 40 {
		t.Errorf("only %d kinds", len(kinds))
	}
}

func TestLookAlikesPass(t *testing.T) {
	for _, text := range []string{
		"ghp_" + strings.Repeat("x", 36), "AKIA" + strings.Repeat("0", 16), "sk-ant-api03-your-anthropic-api-key-goes-here-and-it-is-long",
		"aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCY" + "EXAMPLEKEY", "sk_test_" + "4eC39HqLyjWDarjtT1zdp7dc",
		"xoxb-" + "123456789012-1234567890123-abcdefghijklmnopqrstuvwx", "task-" + strings.Repeat("0a1b2c3d", 4), "hf_hub_download_with_retries_and_backoff",
		"postgres://user:password@db.shop.io/a", "redis://:Zr7kQw2Lx9@127.0.0.1:6379", "mysql://%s:%s@%s/db", "postgres://app:$PW@db.shop.io",
		"postgres://postgres:postgres@db:5432", "https://shop.io:8443/@me", "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
		"-----BEGIN PUBLIC KEY-----\n" + strings.Repeat("MIIBIjANBgkqhkiG", 4),
	} {
		if found := Find(text); len(found) > 0 {
			t.Errorf("%q was taken for %s", text, found[0].Label)
		}
	}
}
