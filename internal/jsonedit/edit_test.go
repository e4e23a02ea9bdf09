package jsonedit

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var hookPath = []string{"hooks", "Pre"}

func undo(t *testing.T, src, original string) string {
	t.Helper()
	src, err := Remove(src, hookPath, func(v *Value) bool { return v.Get("run").Text() == "ours" })
	if err == nil {
		src, err = Prune(src, original, hookPath)
	}
	if err != nil {
		t.Fatal(err)
	}
	return src
}

func TestAppendThenUndoRestoresEveryByte(t *testing.T) {
	for _, src := range []string{
		"", "\n", "{}", "{ }\n", "{\n}\n", `{"b":1,"a":2}`, "\uFEFF{\r\n\t\"a\": 1\r\n}\r\n",
		"// top\n{\n  \"a\": 1 // why\n}", "{\n  \"a\": 1, /* b */\n}", "{\n  // nothing yet\n}",
		`{"hooks":{}}`, "{\n  \"hooks\": {\n    \"Pre\": []\n  }\n}", "{\n \"hooks\": {\"Pre\": [{\"run\": \"http://x\"}]}\n}",
		"{\n    \"hooks\": {\n        \"Pre\": [\n            {\"run\": \"theirs\"},\n        ],\n    },\n    \"z\": 1e3\n}\n",
	} {
		edited, err := Append(src, hookPath, map[string]string{"run": "ours"})
		if err != nil {
			t.Fatalf("%q: %v", src, err)
		}
		root, err := Parse(edited)
		if list := root.Get(hookPath...).List(); err != nil || list[len(list)-1].Get("run").Text() != "ours" {
			t.Fatalf("%q became %q: %v", src, edited, err)
		}
		if json.Valid([]byte(src)) && !json.Valid([]byte(edited)) {
			t.Errorf("%q is no longer strict JSON: %q", src, edited)
		}
		if got := undo(t, edited, src); got != src {
			t.Errorf("%q became %q, then %q", src, edited, got)
		}
	}
}

func TestUndoKeepsWhatWasAddedSince(t *testing.T) {
	original := "{\n\t\"a\": 1 // why\n}\n"
	edited, _ := Append(original, hookPath, map[string]string{"run": "ours"})
	edited, _ = Set(edited, []string{"model"}, "<big>")
	if got, want := undo(t, edited, original), "{\n\t\"a\": 1, // why\n\t\"model\": \"<big>\"\n}\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for src, want := range map[string]string{
		"{\n\"a\" 1}": "line 2: expected a colon", "[]": "expected an object", `{"hooks":1}`: "hooks is not an object",
		`{"hooks":{"Pre":{}}}`: "hooks.Pre is not a list", strings.Repeat("[", 1<<20): "levels of nesting", `{"a":"b`: "closing quote",
	} {
		if _, err := Append(src, hookPath, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", src, err, want)
		}
	}
}

func TestTextAgreesWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.String().Draw(t, "text")
		raw, _ := json.Marshal(want)
		if v, err := Parse(string(raw)); err != nil || v.Text() != want {
			t.Fatalf("%s read as %q, %v", raw, v.Text(), err)
		}
	})
	if v, _ := Parse(`"\ud83d\ude00\/"`); v.Text() != "😀/" {
		t.Errorf("surrogate pair read as %q", v.Text())
	}
}
