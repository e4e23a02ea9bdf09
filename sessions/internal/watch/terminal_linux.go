package watch

import "golang.org/x/sys/unix"

const (
	getTermios = unix.TCGETS
	lineRoom   = 4000
)
