package engines_test

import (
	"path/filepath"
	"testing"

	rig "agents/internal/enginerig"
	"agents/internal/testrig"
	"agents/threads"
)

func TestAnEndedWorkerIsReopenedToMendWhatDidNotLand(t *testing.T) {
	t.Parallel()
	for _, engine := range realEngines {
		t.Run(engine, func(t *testing.T) {
			if t.Parallel(); engine != "claude" {
				testrig.Soak(t)
			}
			s := newShop(t)
			s.Model.On("Write the first half", rig.Shell("touch first && git add -A && git commit -qm First"), reportDone(), rig.Say("Handed in."))
			s.Model.On("the second half is missing", rig.Shell("touch second && git add -A && git commit -qm Second"), reportDone(), rig.Say("Mended."))
			w := s.open(threads.Spec{
				ID: "api", Engine: engine, Brief: "Write the first half.", Unattended: true,
				TestCommand: "test -e second || { echo the second half is $(echo missing); false; }",
			})
			w.shows("Handed in.")
			w.reaches(threads.GroupReview)
			s.Agents("stop", "shop", "api")
			s.Agents("follow", "shop", "api")
			if v := w.reaches(threads.GroupDone); v.Landed == "" || !exists(filepath.Join(s.Clone, "first")) || !exists(filepath.Join(s.Clone, "second")) {
				t.Errorf("it is done as %+v", v)
			}
		})
	}
}
