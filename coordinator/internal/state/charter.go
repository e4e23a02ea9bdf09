package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"agents/internal/atomicfile"
	"agents/internal/text"
	"agents/threads"
)

// The two files that a person may edit.
const (
	CharterFile = "PROJECT.md"
	MemoryFile  = "MEMORY.md"
)

// MaxNotes bounds each.
const MaxNotes = 4 << 20

const (
	goalHeading         = "## Goal"
	doneMeansHeading    = "## Done means"
	instructionsHeading = "## Standing instructions"
)

// WriteCharter starts PROJECT.md. One that has outlived its project's record is kept beside it.
func (p *Project) WriteCharter(goal, doneMeans string) error {
	content := fmt.Sprintf("# %s\n\n%s\n\n%s\n\n%s\n\n%s\n\n%s\n\n", p.Slug, goalHeading, goal, doneMeansHeading, doneMeans, instructionsHeading)
	if old, err := os.ReadFile(p.File(CharterFile)); err == nil && string(old) != content {
		if err := atomicfile.Write(p.File(CharterFile+".old"), old, 0o600); err != nil {
			return err
		}
	}
	return atomicfile.Write(p.File(CharterFile), []byte(content), 0o600)
}

// Charter reads PROJECT.md and MEMORY.md as they are now.
func (p *Project) Charter() (threads.Charter, error) {
	content, err := p.ReadNotes(CharterFile)
	if err != nil {
		return threads.Charter{}, err
	}
	charter := parseCharter(content)
	if charter.Goal == "" {
		charter.Goal = p.Record.Goal
	}
	memory, err := p.ReadNotes(MemoryFile)
	charter.Memory = strings.TrimSpace(memory)
	return charter, err
}

// ReadNotes reads one of the two, which need not exist.
func (p *Project) ReadNotes(name string) (string, error) {
	content, err := text.ReadFile(p.File(name), MaxNotes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return content, err
}

// parseCharter loses nothing that a person wrote: what stands under no heading of ours is a standing instruction.
func parseCharter(content string) threads.Charter {
	var goal, doneMeans, instructions strings.Builder
	section, atTitle := &instructions, true
	for line := range strings.Lines(content) {
		switch heading := strings.TrimSpace(line); {
		case strings.EqualFold(heading, goalHeading):
			section = &goal
		case strings.EqualFold(heading, doneMeansHeading):
			section = &doneMeans
		case strings.EqualFold(heading, instructionsHeading):
			section = &instructions
		case !atTitle || !strings.HasPrefix(line, "# "):
			section.WriteString(line)
		}
		atTitle = atTitle && strings.TrimSpace(line) == ""
	}
	return threads.Charter{
		Goal: strings.TrimSpace(goal.String()), DoneMeans: strings.TrimSpace(doneMeans.String()), Instructions: strings.TrimSpace(instructions.String()),
	}
}
