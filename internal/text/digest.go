package text

import (
	"crypto/sha256"
	"encoding/hex"
)

// Digest names a text in 16 hex digits.
func Digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:8])
}
