package engines

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"agents/allowlist"
	"agents/internal/clock"
	"agents/internal/config"
	"agents/internal/jsonl"
	"agents/internal/shellwords"
	"agents/internal/text"
)

// WakeVerb is the hidden verb that a Claude Code lead's wake hook runs.
const WakeVerb = "_wake"

// wakeSeconds is how long the wake hook may wait: just under the longest timer that JavaScript has.
const wakeSeconds = 24 * 24 * 60 * 60

// LeadSettings are all of Claude Code's settings that a lead needs: its allow-list and its wake hook.
type LeadSettings struct {
	allowlist.ClaudeSettings
	Hooks map[string][]wakeHooks `json:"hooks"`
}

type wakeHooks struct {
	Hooks []wakeHook `json:"hooks"`
}

type wakeHook struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
	// Rewake has Claude Code run it in the background, and start a turn if it exits with status 2.
	Rewake bool `json:"asyncRewake"`
}

// ClaudeLeadSettings returns them. program is agents itself, by a path that outlasts an upgrade.
func ClaudeLeadSettings(program string) LeadSettings {
	waiter := []wakeHooks{{[]wakeHook{{Type: "command", Command: shellwords.Join(program, WakeVerb), Timeout: wakeSeconds, Rewake: true}}}}
	// One starts with each turn as well as after it, since a turn that a person interrupts fires no Stop.
	return LeadSettings{allowlist.ClaudeLead(), map[string][]wakeHooks{"SessionStart": waiter, "UserPromptSubmit": waiter, "Stop": waiter}}
}

// Rest is what is known of whether a lead could take a turn now.
type Rest struct {
	// Busy is set in a turn or a dialog.
	Busy bool
	// Since is when its last turn ended, where that is known.
	Since time.Time
}

// WakeCall is one run of the wake hook.
type WakeCall struct {
	Session string `json:"session_id"`
	Event   string `json:"hook_event_name"`
}

// ReadWakeCall reads the hook's input. It reports false under `claude -p`, which has no next turn to start
// and would wait for the hook instead of exiting.
func ReadWakeCall(stdin io.Reader) (call WakeCall, wakeable bool) {
	_ = json.NewDecoder(stdin).Decode(&call)
	return call, os.Getenv("CLAUDE_CODE_ENTRYPOINT") != "sdk-cli"
}

// Rest returns how to ask after the Claude Code process that made the call. Its status file is no promised
// interface: without it the lead counts as idle, and Claude Code itself holds the line until a tool has ended.
func (c WakeCall) Rest(pid int) func() Rest {
	var since time.Time
	if c.Event != "UserPromptSubmit" {
		since = time.Now()
	}
	path := filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), config.ExpandHome("~/.claude")), "sessions", strconv.Itoa(pid)+".json")
	return func() Rest {
		var session struct{ Status string }
		raw, _ := os.ReadFile(path)
		_ = json.Unmarshal(raw, &session)
		return Rest{Busy: session.Status == "busy" || session.Status == "waiting", Since: since}
	}
}

// CodexSession is what it takes to reach a Codex conversation from another process.
type CodexSession struct {
	ID   string `json:"id"`
	Home string `json:"home"`
	// Path finds codex, and the node that it runs on, also under a timer.
	Path string `json:"path"`
}

// CallingCodex returns the conversation that runs this process. It is zero outside one.
func CallingCodex() CodexSession {
	id := os.Getenv("CODEX_THREAD_ID")
	if id == "" {
		return CodexSession{}
	}
	return CodexSession{ID: id, Home: cmp.Or(os.Getenv("CODEX_HOME"), config.ExpandHome("~/.codex")), Path: os.Getenv("PATH")}
}

// Rest reads the end of the transcript. With none to read, the queue itself waits for the turn to end.
func (s CodexSession) Rest() (rest Rest) {
	type record struct {
		Timestamp time.Time
		Payload   struct{ Type string }
	}
	transcripts, _ := fs.Glob(os.DirFS(s.Home), "sessions/*/*/*/rollout-*"+s.ID+".jsonl")
	for _, name := range transcripts {
		jsonl.Each(filepath.Join(s.Home, name), 256<<10, `"event_msg"`, func(r record) {
			switch r.Payload.Type {
			case "task_started":
				rest = Rest{Busy: clock.Age(r.Timestamp) < time.Hour} // a Codex that was killed never ends its turn
			case "task_complete", "turn_aborted":
				rest = Rest{Since: r.Timestamp}
			}
		})
	}
	return rest
}

// Queue gives the conversation a message, which spares a draft and waits out a dialog.
func (s CodexSession) Queue(ctx context.Context, message string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/usr/bin/env", "PATH="+s.Path, "CODEX_HOME="+s.Home, "codex", "queue", "--thread", s.ID, "--message", message)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	if out, err := cmd.CombinedOutput(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("codex queue: %w: %s", err, text.Clip(text.OneLine(text.LastLines(string(out), 3)), 300))
	}
	return nil
}
