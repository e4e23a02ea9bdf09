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
}
