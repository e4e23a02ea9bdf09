package tmux

import (
	"context"
	"strings"
)

// Glance returns a pane's screen with its colours, if the pane is alive and still has its tag. It takes one call,
// whose cost does not grow with the number of panes.
func (s Server) Glance(ctx context.Context, pane, tag string) (screen string, alive bool, err error) {
	out, err := s.Run(ctx, nil,
		[]string{"display-message", "-p", "-t", pane, "#{pane_dead} #{" + tagOption + "}"},
		[]string{"capture-pane", "-p", "-e", "-J", "-t", pane})
	state, screen, _ := strings.Cut(out, "\n")
	return screen, state == "0 "+tag, err
}
