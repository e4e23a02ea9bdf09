// Command agents splits a goal into threads, each a worker agent in its own git worktree and tmux session.
package main

import (
	"os"

	"agents/cmd/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
