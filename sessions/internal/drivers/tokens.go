package drivers

import "agents/sessions/engines"

// Transcript is an engine's record of one conversation.
type Transcript struct {
	Kind string `json:"kind"`
	Path string `json:"path"`
}

// tally keeps each reply once, by its id: engines write one several times.
type tally map[string]engines.Tokens

// CountTokens adds up the transcripts. It returns nil if none of them says anything about tokens.
func CountTokens(transcripts []Transcript) *engines.Tokens {
	replies := tally{}
	for _, t := range transcripts {
		if count := forKind(t.Kind).count; count != nil {
			count(t.Path, replies)
		}
	}
	if len(replies) == 0 {
		return nil
	}
	var sum engines.Tokens
	for _, t := range replies {
		sum.Input, sum.Cached, sum.Output = sum.Input+t.Input, sum.Cached+t.Cached, sum.Output+t.Output
	}
	return &sum
}
