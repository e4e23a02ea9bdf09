// Package smallfile is for the files that one call reads by the hundred.
package smallfile

import "syscall"

// Read is os.ReadFile in three system calls, where that takes ten. It is not for a pipe or a device.
func Read(path string) ([]byte, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(fd)

	var all []byte
	var part [1024]byte
	for {
		n, err := syscall.Read(fd, part[:])
		if err != nil {
			return nil, err
		}
		all = append(all, part[:n]...)
		if n < len(part) {
			return all, nil
		}
	}
}
