package filetree

import (
	"encoding/binary"
	"hash/fnv"
	"strings"
	"time"
)

// Sources are the files that something was worked out from. Of a folder among them, only its list of names counts.
type Sources struct {
	Files []string
	// Within holds, by folder, the names of files that never change unless that folder does too.
	Within map[string][]string
}

// AddWithin adds to Within.
func (s *Sources) AddWithin(folder, name string) {
	if s.Within == nil {
		s.Within = map[string][]string{}
	}
	s.Within[folder] = append(s.Within[folder], name)
}

// Watchlist tells a later process whether any of some Sources has changed.
type Watchlist struct {
	Files   times    `json:"files"`
	Folders []folder `json:"folders"`
}

// folder spares the look at its files for as long as it has not changed itself.
type folder struct {
	Itself times `json:"itself"`
	Files  times `json:"files"`
}

// times holds a digest of when each of some files last changed. Where the digest is 0, they count as changed.
type times struct {
	Prefix string `json:"prefix"`
	Names  string `json:"names"` // with a NUL between each two
	Digest uint64 `json:"digest"`
}

// Watch is for sources that the caller began to read at a given time. One that has changed since then counts as
// changed from the start.
func (s Sources) Watch(read time.Time) Watchlist {
	list := Watchlist{Files: noteTimes(read, "", s.Files...)}
	for dir, names := range s.Within {
		list.Folders = append(list.Folders, folder{
			Itself: noteTimes(read, "", dir),
			Files:  noteTimes(read, dir+"/", names...),
		})
	}
	return list
}

// Unchanged reports whether every source is as it was.
func (w Watchlist) Unchanged() bool {
	if !w.Files.unchanged() {
		return false
	}
	for _, f := range w.Folders {
		if !f.Itself.unchanged() && !f.Files.unchanged() {
			return false
		}
	}
	return true
}

func noteTimes(read time.Time, prefix string, names ...string) times {
	t := times{Prefix: prefix, Names: strings.Join(names, "\x00")}
	digest, latest := t.look()
	if latest.Add(tickOf(latest)).Before(read) {
		t.Digest = digest
	}
	return t
}

func (t times) unchanged() bool {
	digest, _ := t.look()
	return digest != 0 && digest == t.Digest
}

// look returns the digest as it is now, or 0 if a file cannot be looked at, and the latest of the times.
func (t times) look() (digest uint64, latest time.Time) {
	sum := fnv.New64a()
	for name := range strings.SplitSeq(t.Names, "\x00") {
		changed, err := changedAt(t.Prefix + name)
		if err != nil {
			return 0, latest
		}
		_ = binary.Write(sum, binary.LittleEndian, changed.UnixMicro()) // a hash takes every write
		if changed.After(latest) {
			latest = changed
		}
	}
	return sum.Sum64(), latest
}
