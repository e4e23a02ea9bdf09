package config

// Engine is an [engines.NAME] table. It defines an engine, or adjusts the built-in one of that name.
type Engine struct {
	// Kind names the built-in engine that this one behaves as: a wrapper script around claude, say.
	Kind string `toml:"kind" json:"kind,omitempty"`
	// Command is the program and its arguments. It may hold {prompt}, {brief_file} and {model}.
	Command []string `toml:"command" json:"command,omitempty"`
	// Args are added for every thread, and UnattendedArgs for unattended ones.
	Args           []string `toml:"args" json:"args,omitempty"`
	UnattendedArgs []string `toml:"unattended_args" json:"unattended_args,omitempty"`
	Model          string   `toml:"model" json:"model,omitempty"`

	// StallAfter is how long a turn may be silent before `stalled` is filed, such as "15m".
	StallAfter string `toml:"stall_after" json:"stall_after,omitempty"`
	// These regular expressions read the screen of an engine that has no hooks.
	Busy    string `toml:"busy" json:"busy,omitempty"`
	Idle    string `toml:"idle" json:"idle,omitempty"`
	Waiting string `toml:"waiting" json:"waiting,omitempty"`
	Error   string `toml:"error" json:"error,omitempty"`
	// AllowKey and DenyKey, in tmux's names, answer a dialog that Waiting matches.
	AllowKey string `toml:"allow_key" json:"allow_key,omitempty"`
	DenyKey  string `toml:"deny_key" json:"deny_key,omitempty"`
}
