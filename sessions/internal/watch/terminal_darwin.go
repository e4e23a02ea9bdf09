package watch

import "golang.org/x/sys/unix"

const (
	getTermios = unix.TIOCGETA
	countInput = 0x4004667f // FIONREAD
	lineRoom   = 1000
)
