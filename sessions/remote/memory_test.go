package remote

import (
	"os"
	"path/filepath"
	"testing"

	"agents/internal/fault"
	"agents/internal/testrig"
)

func TestAMessageKeepsItsIDUntilTheFarSideHasAnswered(t *testing.T) {
	for name, c := range map[string]struct {
		err  error
		kept string
	}{
		"delivered":         {nil, ""},
		"refused there":     {refusal{fault.New(fault.WrongState, "at a shell")}, ""},
		"cut again":         {errLost, "m1"},
		"no program there":  {errAbsent, "m1"},
		"the reply garbled": {fault.New(fault.HostUnreachable, "cannot be read"), "m1"},
	} {
		memo := filepath.Join(t.TempDir(), "memo")
		_ = keepUnlessAnswered(memo, "m1", errLost)
		_ = keepUnlessAnswered(memo, "m1", c.err)
		if kept, _ := os.ReadFile(memo); string(kept) != c.kept {
			t.Errorf("%s: the memo holds %q", name, kept)
		}
	}
}

func TestAFileThatIsNoLongerSentLeavesTheFarClone(t *testing.T) {
	clone := t.TempDir()
	testrig.Write(t, filepath.Join(clone, "theirs"), "")
	testrig.Must(t, place(clone, []file{{Name: ".env", Mode: 0o600}, {Name: rulesFile, Mode: 0o600}, {Name: "certs/dev.pem", Mode: 0o600}}))
	testrig.Must(t, place(clone, []file{{Name: "certs/dev.pem", Mode: 0o600}}))
	for name, stays := range map[string]bool{".env": false, rulesFile: false, "certs/dev.pem": true, "theirs": true} {
		if _, err := os.Stat(filepath.Join(clone, name)); (err == nil) != stays {
			t.Errorf("%s: %v", name, err)
		}
	}
}
