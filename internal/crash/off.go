//go:build !crashpoints

// Package crash lets tests kill the program between any two of its steps, and set its clock wrong. Only a build
// with the tag crashpoints has the means.
package crash

import "time"

// Point marks a moment just before or after something lasting is done. The wrappers of the store, git, tmux
// and files call it, so a verb has its points without naming any.
func Point() {}

// Skew is how far a test has set the wall clock off.
func Skew() time.Duration { return 0 }
