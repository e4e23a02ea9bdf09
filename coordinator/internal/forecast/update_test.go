package forecast

import (
	"testing"

	"agents/threads"
)

func TestConflictWakesTheLeadUnlessLandingWillSendItBack(t *testing.T) {
	free := &threads.Thread{Checkout: &threads.Checkout{}}
	followed := &threads.Thread{Checkout: &threads.Checkout{}, Landing: &threads.Landing{Stage: threads.StageWaiting}}
	for _, row := range []struct {
		name          string
		thread, other *threads.Thread
		wakes         bool
	}{
		{"both followed", followed, followed, false},
		{"followed, with its base", followed, nil, false},
		{"only the first followed", followed, free, true},
		{"only the second followed", free, followed, true},
		{"not followed, with its base", free, nil, true},
	} {
		events := conflictEvents([]conflict{{Thread: row.thread, Other: row.other, Files: []string{"a"}}})
		if len(events) != 1 || events[0].Progress == row.wakes {
			t.Errorf("%s: got %+v, want one event that wakes the lead: %v", row.name, events, row.wakes)
		}
	}
}
