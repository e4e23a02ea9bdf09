package watch

import "golang.org/x/sys/unix"

const (
	getTermios = unix.TIOCGETA
	lineRoom   = 1000
)
