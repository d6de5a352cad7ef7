package remote

import (
	"maps"
	"slices"
	"strings"
)

// minSecret keeps a value such as "1" from being cut out of every answer.
const minSecret = 8

// Secrets are cut out of whatever a server says.
type Secrets []string

// Redact returns text without them.
func (s Secrets) Redact(text string) string {
	for _, secret := range s {
		if len(secret) >= minSecret {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return text
}

// redact works in place on lists and objects.
func (s Secrets) redact(value any) any {
	if len(s) == 0 {
		return value
	}
	switch v := value.(type) {
	case string:
		return s.Redact(v)
	case []any:
		for i := range v {
			v[i] = s.redact(v[i])
		}
	case map[string]any:
		for _, name := range slices.Collect(maps.Keys(v)) {
			member := s.redact(v[name])
			delete(v, name)
			v[s.Redact(name)] = member
		}
	}
	return value
}
