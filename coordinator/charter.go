package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"agents/internal/atomicfile"
	"agents/internal/fault"
	"agents/internal/lock"
	"agents/internal/store"
	"agents/internal/text"
	"agents/threads"
)

// The two files that a person may edit.
const (
	charterFile = "PROJECT.md"
	memoryFile  = "MEMORY.md"
	maxNotes    = 4 << 20
)

const (
	goalHeading         = "## Goal"
	doneMeansHeading    = "## Done means"
	instructionsHeading = "## Standing instructions"
)

func (p *Project) writeCharter(goal, doneMeans string) error {
	content := fmt.Sprintf("# %s\n\n%s\n\n%s\n\n%s\n\n%s\n\n%s\n\n", p.Slug, goalHeading, goal, doneMeansHeading, doneMeans, instructionsHeading)
	return atomicfile.Write(p.file(charterFile), []byte(content), 0o600)
}

// charter reads PROJECT.md and MEMORY.md as they are now.
func (p *Project) charter() (threads.Charter, error) {
	content, err := p.readNotes(charterFile)
	if err != nil {
		return threads.Charter{}, err
	}
	charter := parseCharter(content)
	if charter.Goal == "" {
		charter.Goal = p.record.Goal
	}
	memory, err := p.readNotes(memoryFile)
	charter.Memory = strings.TrimSpace(memory)
	return charter, err
}

func (p *Project) readNotes(name string) (string, error) {
	content, err := text.ReadFile(p.file(name), maxNotes)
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

// Remember adds to MEMORY.md, which goes into every later brief: a lesson, or else all that a thread asked to have remembered.
func (p *Project) Remember(ctx context.Context, lesson string, from threads.ID) (result Result, err error) {
	if err := p.checkInCharge(); err != nil {
		return result, err
	}
	lessons := []string{lesson}
	if from != "" {
		s, err := p.reconcileOne(ctx, from)
		if err != nil {
			return result, err
		}
		if lessons = s.Lessons; len(lessons) == 0 {
			return result, fault.New(fault.WrongState, "%s has asked to have nothing remembered", from).WithFix("say it yourself, with --text")
		}
	} else if !strings.ContainsFunc(lesson, isVisible) {
		return result, fault.New(fault.InvalidInput, "there is nothing to remember").WithFix(`give --text "…" or --from-thread ID`)
	}
	release, err := lock.Take(ctx, p.file("memory.lock"))
	if err != nil {
		return result, err
	}
	defer release()
	memory, err := p.readNotes(memoryFile)
	if err != nil {
		return result, err
	}
	if memory != "" && !strings.HasSuffix(memory, "\n") {
		memory += "\n"
	}
	before := len(memory)
	for _, lesson := range lessons {
		if item := "- " + strings.ReplaceAll(strings.TrimSpace(lesson), "\n", "\n  ") + "\n"; !strings.Contains("\n"+memory, "\n"+item) {
			memory += item
		}
	}
	switch {
	case len(memory) == before:
		return Result{Notes: []string{"that was remembered already"}}, nil
	case len(memory) > maxNotes:
		return result, text.TooLarge(p.file(memoryFile), maxNotes)
	}
	// The receipt first, so that no kill leaves words in every brief that nobody is known to have put there.
	if err := p.write(ctx, func(tx store.Querier) (err error) {
		result.Receipt, err = p.receipt(ctx, tx, store.Receipt{What: "remember", Thread: string(from), Detail: text.Clip(strings.TrimSpace(memory[before:]), 200)})
		return err
	}); err != nil {
		return result, err
	}
	return result, atomicfile.Write(p.file(memoryFile), []byte(memory), 0o600)
}
