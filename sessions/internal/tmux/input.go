package tmux

import (
	"context"
	"strings"
)

// Styled returns a line in the given format, and then the pane's screen with its styles.
// It shows what the program draws, also while a person has scrolled back.
func (s Server) Styled(ctx context.Context, pane, format string) (string, error) {
	return s.Run(ctx, nil, []string{"display-message", "-p", "-t", pane, format}, []string{"capture-pane", "-p", "-e", "-t", pane})
}

// Paste hands the pane's program text as one paste, so that none of it counts as keys.
func (s Server) Paste(ctx context.Context, pane, text string) error {
	buffer := "agents-" + pane
	_, err := s.Run(ctx, strings.NewReader(text),
		[]string{"load-buffer", "-b", buffer, "-"},
		leaveMode(pane),
		[]string{"paste-buffer", "-p", "-r", "-d", "-b", buffer, "-t", pane})
	return err
}

// Press sends the pane's program one key.
func (s Server) Press(ctx context.Context, pane, key string) error {
	_, err := s.Run(ctx, nil, leaveMode(pane), []string{"send-keys", "-t", pane, "--", key})
	return err
}

// leaveMode ends copy mode, which would eat keys and leave a paste unmarked.
func leaveMode(pane string) []string { return []string{"copy-mode", "-q", "-t", pane} }
