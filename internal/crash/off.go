//go:build !crashpoints

// Package crash lets tests kill the program between any two of its steps. Only a build with the tag
// crashpoints has the means.
package crash

// Point marks a moment just before or after something lasting is done. The wrappers of the store, git, tmux
// and files call it, so a verb has its points without naming any.
func Point() {}
