package tmux

import (
	"context"
	"strings"
)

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
