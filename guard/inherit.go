package guard

import (
	"encoding/json"
	"os"

	"agents/guard/internal/rules"
)

// stageVariable carries a project's stage to a worker on another machine, whose clone has no record of its own.
const stageVariable = "AGENTS_GUARD_STAGE"

// StageEnv returns the variables that give such a worker this project's stage.
func (s *Site) StageEnv() []string {
	raw, err := json.Marshal(s.stage)
	if err != nil || len(s.stage) == 0 {
		return nil
	}
	return []string{stageVariable + "=" + string(raw)}
}

// firstStage is that of a project for which nothing was chosen on this machine.
func firstStage(defaultStage string) rules.Stage {
	stage := rules.DefaultStage(defaultStage)
	if inherited := os.Getenv(stageVariable); len(inherited) > 0 && inherited[0] == '{' {
		_ = json.Unmarshal([]byte(inherited), &stage) // what cannot be read adds nothing
	}
	return stage
}
