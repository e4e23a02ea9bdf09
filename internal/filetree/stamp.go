package filetree

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"agents/internal/atomicfile"
)

// Stamp stands for the state of a file, or of a folder with all that it holds. It rests on each file's inode and time
// of last change, which the kernel sets at every write and which no program can set back.
type Stamp string

// cacheFolder is left out of stamps, since Python writes there whenever code is run. Take drops it.
const cacheFolder = "__pycache__"

// state is a Stamp before it is shortened.
type state []byte

func (s state) stamp() Stamp {
	sum := sha256.Sum256(s)
	return Stamp(hex.EncodeToString(sum[:16]))
}

func fileState(stat *unix.Stat_t) state {
	s := make(state, 0, 40)
	for _, n := range []int64{int64(stat.Mode), int64(stat.Ino), stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()} {
		s = binary.LittleEndian.AppendUint64(s, uint64(n))
	}
	return s
}

// folderState leaves out the folder's own times, so that it holds after a move. An entry with no state is not there.
func folderState(stat *unix.Stat_t, entries []fs.DirEntry, states []state) state {
	all := binary.LittleEndian.AppendUint64(nil, uint64(stat.Mode))
	for i, entry := range entries {
		if states[i] != nil && entry.Name() != cacheFolder {
			all = append(all, entry.Name()...)
			all = append(all, 0, byte(len(states[i])))
			all = append(all, states[i]...)
		}
	}
	sum := sha256.Sum256(all)
	return sum[:]
}

// survey is one walk for a state. It notes the caches that it passes.
type survey struct {
	mu     sync.Mutex
	caches []string
}

func (s *survey) state(dir *os.File, name, path string) (state, error) {
	stat, err := lstat(dir, name)
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return fileState(&stat), err
	}

	folder, err := openIn(dir, name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := listOnce(folder)
	if err != nil {
		return nil, err
	}

	states := make([]state, len(entries))
	err = each(entries, func(i int, entry fs.DirEntry) (err error) {
		inner := path + "/" + entry.Name()
		if entry.Name() == cacheFolder {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.caches = append(s.caches, inner)
			return nil
		}
		states[i], err = s.state(folder, entry.Name(), inner)
		return err
	})
	return folderState(&stat, entries, states), err
}

// Stamps returns the stamp of each entry of a folder, or only of those named.
// One that cannot be read has the empty stamp.
func Stamps(dir *os.File, only ...string) (map[string]Stamp, error) {
	entries, err := list(dir)
	if err != nil {
		return nil, err
	}

	slices.Sort(only)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		_, named := slices.BinarySearch(only, entry.Name())
		return len(only) > 0 && !named || entry.Name() == cacheFolder
	})
	return stampEach(entries, func(name string) Stamp {
		now, err := new(survey).state(dir, name, name)
		if err != nil {
			return ""
		}
		return now.stamp()
	}), nil
}

// Take moves from one folder to the other those entries that still have the stamps wanted, and returns the stamps
// that they have there. All else stays where it is. Nothing may be writing to either folder.
func Take(from, to *os.File, wanted map[string]Stamp) map[string]Stamp {
	entries, _ := list(from)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return wanted[entry.Name()] == "" })

	taken := stampEach(entries, func(name string) Stamp { return take(from, to, name, wanted[name]) })
	for name, stamp := range taken {
		if stamp == "" {
			delete(taken, name)
		}
	}
	return taken
}

// take returns the empty stamp for an entry that it has left.
func take(from, to *os.File, name string, wanted Stamp) Stamp {
	var seen survey
	now, err := seen.state(from, name, name)
	if err != nil || now.stamp() != wanted {
		return ""
	}
	if err := removeUnder(from, seen.caches); err != nil {
		return ""
	}
	moved, _ := Move(from, to, name, wanted)
	return moved
}

// Move moves an entry that has a stamp, and returns the stamp that it has afterwards. A move changes that of a file.
func Move(from, to *os.File, name string, stamp Stamp) (Stamp, error) {
	if err := unix.Renameat(descriptor(from), name, descriptor(to), name); err != nil {
		return "", pathError("move", from, name, err)
	}
	if stat, err := lstat(to, name); err == nil && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return fileState(&stat).stamp(), nil
	}
	return stamp, nil
}

// removeUnder takes paths on which a survey has just found no link.
func removeUnder(dir *os.File, paths []string) error {
	for _, path := range paths {
		if err := atomicfile.RemoveAll(dir.Name() + "/" + path); err != nil {
			return err
		}
	}
	return nil
}

func stampEach(entries []fs.DirEntry, stampOf func(name string) Stamp) map[string]Stamp {
	stamps := make([]Stamp, len(entries))
	_ = each(entries, func(i int, entry fs.DirEntry) error {
		stamps[i] = stampOf(entry.Name())
		return nil
	})

	byName := make(map[string]Stamp, len(entries))
	for i, entry := range entries {
		byName[entry.Name()] = stamps[i]
	}
	return byName
}

// Settle waits until the clock of a folder's file system has moved on. A write from then on changes a file's stamp,
// however new the file is. Call it between taking stamps and letting anybody write.
func Settle(dir string) {
	changed, _ := changedAt(dir)
	time.Sleep(tickOf(changed))
}

// changedAt is when a file last changed. It is the zero time for one that is not there.
func changedAt(path string) (time.Time, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	if err == nil {
		return time.Unix(stat.Ctim.Unix()), nil
	}
	if errors.Is(err, unix.ENOENT) {
		err = nil
	}
	return time.Time{}, err
}

// tickOf is the longest that the clock of a file system may stand still, to judge by a time that it gave.
func tickOf(changed time.Time) time.Duration {
	const (
		tick         = 11 * time.Millisecond
		coarsestTick = 2 * time.Second
	)
	if !changed.IsZero() && changed.Nanosecond() == 0 {
		return coarsestTick + tick
	}
	return tick
}
