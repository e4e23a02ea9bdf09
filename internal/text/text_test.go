package text

import (
	"strings"
	"testing"

	"agents/internal/fault"
)

func TestDecodeReadsFilesAsPeopleSaveThem(t *testing.T) {
	for name, raw := range map[string]string{
		"clean":              "aé\nb\n",
		"BOM and CRLF":       "\xef\xbb\xbfaé\r\nb\r\n",
		"CR only":            "aé\rb\r",
		"UTF-16LE":           "\xff\xfea\x00\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16BE":           "\xfe\xff\x00a\x00\xe9\x00\n\x00b\x00\n",
		"UTF-16 with no BOM": "a\x00\xe9\x00\n\x00b\x00\n\x00",
		"Windows-1252":       "a\xe9\nb\n",
	} {
		if got := Decode([]byte(raw)); got != "aé\nb\n" {
			t.Errorf("%s: got %q", name, got)
		}
	}
	if got := Decode([]byte("\x93hi\x94 \x80\x9f")); got != "“hi” €Ÿ" {
		t.Errorf("Windows punctuation: got %q", got)
	}
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) { e.read += len(p); return len(p), nil }

func TestReadStopsAtTheLimit(t *testing.T) {
	var input endless
	if _, err := Read(&input, 1024, "the brief"); !fault.Is(err, fault.TooLarge) || input.read != 1025 {
		t.Errorf("read %d bytes, error %v", input.read, err)
	}
	if _, err := Read(strings.NewReader(strings.Repeat("x", 1024)), 1024, "the brief"); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}

func TestPrintableDisarmsControlCodes(t *testing.T) {
	if got, want := Printable("a\x1b[2J\rb\u009b\u202e\x7f\n\tc"), "a␛[2J␍b���\n\tc"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClipKeepsCharactersWhole(t *testing.T) {
	if got := Clip("éééé", 6); got != "é…" {
		t.Errorf("got %q", got)
	}
}

func TestNearest(t *testing.T) {
	known := []string{"id", "brief", "test_command", "command", "owns"}
	for typed, want := range map[string]string{
		"brif": "brief", "testCommand": "test_command", "test": "test_command", "Owns": "owns", "wholly-else": "",
	} {
		if got := Nearest(typed, known); got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}
