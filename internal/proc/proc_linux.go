package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"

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
	raw := read(pid, "stat")
	fields := strings.Fields(string(raw[bytes.LastIndexByte(raw, ')')+1:])) // the name before it may hold anything
	const state, parent, threads, started = 0, 1, 17, 19
	if len(fields) <= started || fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1" {
		return Process{}, false
	}
	ppid, _ := strconv.Atoi(fields[parent])
	return Process{ID: ID{PID: pid, Start: boot() + "+" + fields[started]}, Parent: ppid}, true
}

// Args returns a process's command line, if it may be read.
func Args(pid int) []string { return split(read(pid, "cmdline")) }

// AdoptOrphans makes this process the parent of any descendant that loses its own, so that none gets away.
func AdoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func environ(pid int) []string { return split(read(pid, "environ")) }

func all() []Process {
	entries, _ := os.ReadDir("/proc")
	var table []Process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := Find(pid); ok {
				table = append(table, p)
			}
		}
	}
	return table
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
