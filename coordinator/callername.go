package coordinator

// Caller names the caller in the receipt of a verb that belongs to no project.
func Caller() string { return "user (" + identify().String() + ")" }
