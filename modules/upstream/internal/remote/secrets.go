package remote

import (
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/redact"
)

// Secrets are cut out of whatever a server says.
type Secrets []string

// Redact returns text without them.
func (s Secrets) Redact(text string) string { return redact.Text(text, s) }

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
