package sessions

import (
	"encoding/json"
	"os"

	"agents/sessions/engines"
	"agents/sessions/internal/drivers"
	"agents/threads"
)

// leadsActivityFile is where the watcher of a lead keeps what a worker's would post.
const leadsActivityFile = "activity.json"

// LeadsActivity returns what a lead that agents opened is doing.
func (h Host) LeadsActivity(lead *threads.Thread) (activity threads.Activity) {
	_ = json.Unmarshal([]byte(readString(h.folder(lead).File(leadsActivityFile))), &activity)
	return activity
}

// LeadsRest says whether that lead could take a turn. Of one whose engine shows nothing, nothing is known.
func (h Host) LeadsRest(lead *threads.Thread) engines.Rest {
	info, err := os.Stat(h.folder(lead).File(leadsActivityFile))
	switch activity := h.LeadsActivity(lead); {
	case err != nil || activity.Prompt != nil:
		return engines.Rest{Busy: true}
	case activity.Turn == threads.TurnIdle:
		return engines.Rest{Since: info.ModTime()} // finer than the activity's own seconds
	}
	return engines.Rest{Busy: drivers.For(lead.Plan.Engine).Look != nil}
}
