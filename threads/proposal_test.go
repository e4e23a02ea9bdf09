package threads

import (
	"strings"
	"testing"
)

func TestANoBreakSpaceIsNamedWhereItWouldMislead(t *testing.T) {
	for source, refused := range map[string]bool{
		"- id: a\n  name:\u00a0x\n  brief: b":                         true,
		"- id: a\n  brief: b\n  test_command: make\u00a0test":         true,
		"- id: a\n  brief: b\u00a0c\n  test_command: grep '\u00a0' a": false,
	} {
		if _, err := ParseProposal(source); (err != nil) != refused || refused && !strings.Contains(err.Error(), "no-break space") {
			t.Errorf("%q gave %v", source, err)
		}
	}
}
