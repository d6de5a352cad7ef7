package manifest

// IsToolName says that a server's name for a tool has only characters that can be exposed.
func IsToolName(name string) bool { return toolPattern.MatchString(name) }
