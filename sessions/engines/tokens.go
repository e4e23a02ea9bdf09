package engines

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
)

// Tokens are what a thread has used, by its engines' own records.
type Tokens struct {
	// Input leaves out what was read from the vendor's cache, which is Cached.
	Input  int64 `json:"input"`
	Cached int64 `json:"cached"`
	Output int64 `json:"output"`
}

// Transcript is an engine's record of one conversation.
type Transcript struct {
	Kind string `json:"kind"`
	Path string `json:"path"`
}

// tally keeps each reply once, by its id: engines write one several times.
type tally map[string]Tokens

// CountTokens adds up the transcripts. It returns nil if none of them says anything about tokens.
func CountTokens(transcripts []Transcript) *Tokens {
	replies := tally{}
	for _, t := range transcripts {
		if count := driverOfKind(t.Kind).count; count != nil {
			count(t.Path, replies)
		}
	}
	if len(replies) == 0 {
		return nil
	}
	var sum Tokens
	for _, t := range replies {
		sum.Input, sum.Cached, sum.Output = sum.Input+t.Input, sum.Cached+t.Cached, sum.Output+t.Output
	}
	return &sum
}

// eachRecord decodes the lines that hold the marker, among the last tail bytes of a file, or all where tail is 0.
func eachRecord[Record any](path string, tail int64, marker string, visit func(Record)) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	if tail > 0 {
		_, _ = file.Seek(-tail, 2) // fails in a shorter file, which is then read whole
	}
	for lines := bufio.NewReaderSize(file, 64<<10); err == nil; {
		var line []byte
		var record Record
		if line, err = lines.ReadBytes('\n'); bytes.Contains(line, []byte(marker)) && json.Unmarshal(line, &record) == nil {
			visit(record)
		}
	}
}
