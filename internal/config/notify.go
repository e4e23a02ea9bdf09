package config

import (
	"slices"
	"strings"

	"agents/internal/fault"
	"agents/internal/text"
)

// NotifyCommand returns the notify command as an argument list, or nothing if none is set.
func (c Config) NotifyCommand() (argv []string) {
	switch command := c.Notify.(type) {
	case string:
		if strings.TrimSpace(command) != "" {
			return []string{"/bin/sh", "-c", command}
		}
	case []any:
		for _, item := range command {
			word, ok := item.(string)
			if !ok {
				return nil
			}
			argv = append(argv, ExpandHome(word))
		}
	}
	return argv
}

func (c Config) checkNotify(file string) error {
	_, isText := c.Notify.(string)
	if list, isList := c.Notify.([]any); c.Notify != nil && !isText && (!isList || len(c.NotifyCommand()) != len(list)) {
		return fault.New(fault.InvalidInput, "%s: notify is not a command", file).WithFix(`write a line of shell in quotes, or ["program", "argument"]`)
	}
	known := []string{"waiting-on-you", "ready-for-review", "orphaned", "exited", "idle", "done"}
	for _, group := range c.NotifyOn {
		if !slices.Contains(known, group) {
			return fault.New(fault.InvalidInput, "%s: notify_on has %q", file, group).WithFix("%s", text.Suggest(group, known))
		}
	}
	return nil
}
