package sessions

import (
	"path/filepath"
	"testing"

	"agents/internal/config"
	"agents/internal/testsupport/testrig"
	"agents/sessions/internal/tmux"
	"agents/threads"
)

func TestAnEarlyListingNeverMakesAPaneSeemGoneOrAliveForLong(t *testing.T) {
	testrig.Need(t, "tmux")
	server := tmux.Server{Socket: testrig.Socket(t)}
	home := config.Home{State: testrig.TempDir(t)}
	t.Setenv("AGENTS_TMUX_SOCKET", server.Socket)
	t.Setenv("HOME", home.State)

	open := func(name string) *threads.Thread {
		run := NewRun(server.Socket)
		session := tmux.Session{Name: name, Tag: run.Token, Dir: "/", Command: []string{"sleep", "600"}}
		_, err := server.NewSession(t.Context(), session)
		testrig.Must(t, err)
		return &threads.Thread{Status: threads.Running, Run: run, Plan: &threads.Plan{}}
	}
	listEarly := func() Host {
		early := ListPanesEarly(t.Context(), home)
		_, err := early.wait()
		testrig.Must(t, err)
		return Host{Home: home, Early: early}
	}
	check := func(h Host, thread *threads.Thread, want PaneState) {
		t.Helper()
		seen, err := h.Survey(t.Context(), []*threads.Thread{thread})
		if err != nil || seen[0].Pane != want {
			t.Errorf("the pane is %q, want %q; %v", seen[0].Pane, want, err)
		}
	}

	if ListPanesEarly(t.Context(), home) != nil {
		t.Error("tmux is asked though no thread runs")
	}
	testrig.Write(t, filepath.Join(threads.LaunchersFolder(home), "1"), "{}")
	first := open("first")

	host := listEarly()
	check(host, open("since"), PaneAlive)

	host = listEarly()
	_, err := server.Run(t.Context(), nil, []string{"kill-session", "-t", "=first"})
	testrig.Must(t, err)
	check(host, first, PaneAlive) // as it was when the call began
	check(host, first, PaneGone)
}
