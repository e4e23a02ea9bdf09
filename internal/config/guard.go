package config

// Guard is the [guard] table: this machine's defaults for the guard.
type Guard struct {
	Project      string `toml:"project"`
	Developer    string `toml:"developer"`
	Endpoint     string `toml:"endpoint"`
	Mode         string `toml:"mode"`
	APIKeyFile   string `toml:"api_key_file"`
	AdminKeyFile string `toml:"admin_key_file"`
	FailClosed   bool   `toml:"fail_closed"`
	DefaultStage string `toml:"default_stage"`
}
