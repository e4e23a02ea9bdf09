package proc

import (
	"bytes"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"time"

	"agents/internal/fspath"
	"agents/internal/smallfile"

	"golang.org/x/sys/unix"
)

// Start times count from boot, so they need the boot's id beside them.
var boot = sync.OnceValue(func() string {
	raw, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	id, _, _ := strings.Cut(string(raw), "-")
	return id
})

// Find looks up a running process. One that has exited and awaits its parent does not count.
func Find(pid int) (Process, bool) {
	p, zombie := stat(pid)
	return p, p.PID != 0 && !zombie
}

func stat(pid int) (p Process, zombie bool) {
	raw, _ := smallfile.Read("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(raw[bytes.LastIndexByte(raw, ')')+1:])) // the name before it may hold anything
	const state, parent, session, terminal, threads, started = 0, 1, 3, 4, 17, 19
	if len(fields) <= started || fields[state] == "X" {
		return Process{}, false
	}
	p = Process{ID: ID{PID: pid, Start: boot() + "+" + fields[started]}, OnTerminal: fields[terminal] != "0"}
	p.Parent, _ = strconv.Atoi(fields[parent])
	p.Session, _ = strconv.Atoi(fields[session])
	return p, fields[state] == "Z" && fields[threads] == "1"
}

// Args returns a process's command line, if it may be read.
func Args(pid int) []string { return split(read(pid, "cmdline")) }

// OthersIn lists the processes of other programs whose working folder is in dir, which must hold no link.
func OthersIn(dir string) (found []int) {
	self, _ := os.Stat("/proc/self/exe")
	for _, pid := range pids() {
		entry := "/proc/" + strconv.Itoa(pid)
		folder, _ := os.Readlink(entry + "/cwd")
		if !fspath.Within(folder, dir) {
			continue
		}

		program, err := os.Stat(entry + "/exe")
		if err == nil && !os.SameFile(program, self) {
			found = append(found, pid)
		}
	}
	return found
}

// executable leads to this very program, also after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// becomeSubreaper reports whether orphaned descendants now become this process's children.
func becomeSubreaper() bool { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil }

// AdoptOrphans makes this process the parent of any descendant that loses its own, so that none gets away.
func AdoptOrphans() {
	becomeSubreaper()
	exited := make(chan os.Signal, 1)
	signal.Notify(exited, unix.SIGCHLD)
	go func() {
		for range exited {
			reapAdopted()
		}
	}()
}

// reapAdopted collects the exited children that nobody waits for. Those that os/exec started are gone within
// the pause; to wait for any child instead would take their statuses from it.
func reapAdopted() {
	var waiting unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &waiting, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	if err != nil || waiting.Signo == 0 {
		return
	}

	var zombies []ID
	for _, pid := range pids() {
		if p, zombie := stat(pid); zombie && p.Parent == os.Getpid() {
			zombies = append(zombies, p.ID)
		}
	}

	time.Sleep(10 * time.Second)
	for _, id := range zombies {
		if p, _ := stat(id.PID); p.ID == id {
			_, _ = unix.Wait4(id.PID, nil, unix.WNOHANG, nil)
		}
	}
}

func environ(pid int) []string { return split(read(pid, "environ")) }

func all() []Process {
	var table []Process
	for _, pid := range pids() {
		if p, ok := Find(pid); ok {
			table = append(table, p)
		}
	}
	return table
}

func pids() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func read(pid int, file string) []byte {
	raw, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file)
	return raw
}

func split(raw []byte) []string {
	if len(raw) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(raw), "\x00"), "\x00")
}
