package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"agents/internal/fault"
	"agents/internal/proc"
	"agents/internal/testsupport/testrig"
	"agents/internal/untrusted"
)

func TestTheHomeIsHiddenAndStaysAsItIs(t *testing.T) {
	m := newMachine(t)
	m.write("notes/diary.txt", "private")
	m.write(".bashrc", "the user's")
	box := m.open(Network{})

	m.fails(box, "cat ~/notes/diary.txt")
	m.prints(box, "echo made >result; echo changed >~/.bashrc; rm -rf ~/notes; cat ~/.bashrc", "changed")
	m.fails(box, "touch /usr/slip")
	m.fails(box, "touch /slip")

	for name, want := range map[string]string{
		"work/result":     "made\n",
		".bashrc":         "the user's",
		"notes/diary.txt": "private",
	} {
		if got := m.read(name); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func TestWhatOnlyRootMayReadIsHidden(t *testing.T) {
	m := newMachine(t)
	const listReadable = "find /etc -type f -size +0 ! -perm -o=r -readable 2>/dev/null; true"
	m.prints(m.open(Network{}), listReadable, "")
}

func TestToolchainsWorkWithoutTheirCredentials(t *testing.T) {
	m := newMachine(t)
	m.write("tools/lib/node_modules/greet/word", "hello")
	m.write("tools/lib/node_modules/greet/bin/greet", "#!/bin/sh\ncat \"$(dirname \"$(realpath \"$0\")\")/../word\"\n")
	m.write("tools/diary.txt", "private")
	m.write(".cargo/credentials.toml", "token = 'made-up'")
	m.write(".npmrc", "registry=https://me:made-up@npm.example.com/\n//npm.example.com/:_authToken=made-up\n")
	script := filepath.Join(m.home, "tools/lib/node_modules/greet/bin/greet")
	testrig.Must(t, os.Chmod(script, 0o755))
	testrig.Must(t, os.MkdirAll(filepath.Join(m.home, "bin"), 0o755))
	testrig.Must(t, os.Symlink(script, filepath.Join(m.home, "bin/greet")))
	testrig.Must(t, os.Symlink(filepath.Join(m.home, "tools/diary.txt"), filepath.Join(m.home, "bin/diary")))
	m.env = append(m.env, "PATH="+m.home+":"+m.home+"/bin:/usr/bin:/bin")
	box := m.open(Network{})

	m.prints(box, "greet", "hello")
	m.fails(box, "echo slip >>~/bin/greet")
	m.fails(box, "cat ~/tools/diary.txt")
	m.fails(box, "grep made-up ~/.cargo/credentials.toml")
	m.prints(box, "cat ~/.npmrc", "registry=https://npm.example.com/")

	if _, mirrors := m.view(); !slices.Contains(mirrors, "npm.example.com:443") {
		t.Errorf("the mirrors are %v", mirrors)
	}
}

func TestWhatIsWrittenToACacheIsTheSandboxesOwn(t *testing.T) {
	m := newMachine(t)
	m.write(".cache/go-build/entry", "the user's")

	first := m.open(Network{})
	m.prints(first, "echo poisoned >~/.cache/go-build/entry", "")
	m.prints(m.open(Network{}), "cat ~/.cache/go-build/entry", "poisoned")
	first.Close()
	m.prints(m.open(Network{}), "cat ~/.cache/go-build/entry", "poisoned")

	if got := m.read(".cache/go-build/entry"); got != "the user's" {
		t.Errorf("the user's cache holds %q", got)
	}
}

func TestALinkInItsHomeLeadsNothingOut(t *testing.T) {
	m := newMachine(t)
	m.write("diary.txt", "private")
	first := m.open(Network{})
	m.prints(first, "ln -s "+m.home+"/elsewhere ~/.config; ln -s "+m.home+"/diary.txt ~/transcript", "")
	first.Close()

	m.write(".config/pip/pip.conf", "[global]\n")
	m.prints(m.open(Network{}), "cat ~/.config/pip/pip.conf", "[global]")

	view, _ := m.view()
	if file, err := untrusted.Folder(view.OwnHome()).Open("transcript"); err == nil {
		t.Errorf("opened %s through a link", file.Name())
	}
}

func TestEveryProcessEndsWithTheSandbox(t *testing.T) {
	m := newMachine(t)
	box := m.open(Network{})
	m.prints(box, "setsid env -i MARK="+m.own+" sleep 600 >/dev/null 2>&1 &", "")
	daemon := proc.Family{Marker: "MARK=" + m.own}
	testrig.Eventually(t, "the daemon runs", func() bool { return len(daemon.Members()) == 1 })

	m.fails(box, "kill -0 "+strconv.Itoa(os.Getpid()))
	m.prints(box, "kill -9 1; echo alive", "alive")

	box.Close()
	if left := daemon.Members(); len(left) > 0 {
		t.Errorf("still running: %v", left)
	}
}

func TestAConfinedCommandSeesOnlyItsView(t *testing.T) {
	m := newMachine(t)
	m.write("diary.txt", "private")
	view, _ := m.view()

	cmd := exec.Command("/bin/sh", "-c", "cat; pwd; cat ~/diary.txt")
	cmd.Dir = m.work
	cmd.Env = m.env
	cmd.Stdin = strings.NewReader("given\n")
	testrig.Must(t, Confine(cmd, view))
	printed, err := cmd.Output()

	if err == nil || string(printed) != "given\n"+m.work+"\n" {
		t.Errorf("printed %q, and ended with %v", printed, err)
	}
}

func TestAConfinedCommandThatIsCancelledAsItStartsLeavesNoProcess(t *testing.T) {
	m := newMachine(t)
	view, _ := m.view()
	started := proc.Family{Marker: "MARK=" + m.own}
	t.Cleanup(func() { started.End(0) })

	// The delays sweep the first milliseconds, in which bubblewrap makes its child.
	for delay := time.Duration(0); delay < 5*time.Millisecond; delay += 50 * time.Microsecond {
		ctx, cancel := context.WithCancel(t.Context())
		cmd := exec.CommandContext(ctx, "sleep", "600")
		cmd.Env = []string{started.Marker}
		testrig.Must(t, Confine(cmd, view))
		testrig.Must(t, cmd.Start())

		if group, _ := syscall.Getpgid(cmd.Process.Pid); group == syscall.Getpgrp() {
			t.Error("a hangup or a Ctrl-C would reach bubblewrap")
		}
		time.AfterFunc(delay, cancel)
		if cmd.Wait() == nil {
			t.Error("it was not ended")
		}
	}
	testrig.Eventually(t, "every process is gone", func() bool { return len(started.Members()) == 0 })
}

func TestTheEnvironmentHoldsNoSecret(t *testing.T) {
	given := []string{
		"PATH=/bin",
		"GIT_AUTHOR_NAME=Worker",
		"GOPROXY=https://me:made-up@go.example.com,direct",
		"MODEL_API_KEY=made-up",
		"SSH_AUTH_SOCK=/tmp/agent",
		"TMUX=/tmp/tmux,1,0",
		"DATABASE_URL=postgres://db.example.com/shop",
		"NODE_AUTH_TOKEN=made-up",
		"CARGO_REGISTRY_TOKEN=made-up",
		"npm_config__auth=made-up",
		"npm_config_https_proxy=http://proxy.example.com",
	}
	want := []string{
		"PATH=/bin",
		"GIT_AUTHOR_NAME=Worker",
		"GOPROXY=https://go.example.com,direct",
		"MODEL_API_KEY=made-up",
	}
	if got := Env(given, "MODEL_*"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestProveSeesThroughAProgramThatConfinesNothing(t *testing.T) {
	m := newMachine(t)
	testrig.Must(t, Prove(m.env))

	m.write("bin/bwrap", "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done\nshift\nexec \"$@\"\n")
	testrig.Must(t, os.Chmod(filepath.Join(m.home, "bin/bwrap"), 0o755))
	t.Setenv("PATH", filepath.Join(m.home, "bin"))
	if err := Prove(m.env); !fault.Is(err, fault.SandboxMissing) {
		t.Errorf("got %v", err)
	}
}

func TestWithNoOverlaysAnInstallIsReadAndACacheIsEmpty(t *testing.T) {
	m := newMachine(t)
	m.write(".rustup/settings.toml", "installed")
	m.write(".cargo/registry/crate", "cached")
	bwrap, err := exec.LookPath("bwrap")
	testrig.Must(t, err)
	m.write("old/bwrap", "#!/bin/sh\ncase $* in *--overlay-src*) exit 1;; esac\nexec "+bwrap+` "$@"`)
	testrig.Must(t, os.Chmod(filepath.Join(m.home, "old/bwrap"), 0o755))
	t.Setenv("PATH", filepath.Join(m.home, "old"))
	box := m.open(Network{})

	m.prints(box, "cat ~/.rustup/settings.toml", "installed")
	m.prints(box, "mkdir ~/.cargo/registry && echo fetched", "fetched")
}
