package manifest

import (
	"slices"
	"strings"
)

// A Path leads to a member of a JSON object, as in "recipients.email". It passes
// through lists without naming them.
type Path string

// Keys are those of the objects on the way.
func (p Path) Keys() []string { return strings.Split(string(p), ".") }

// Join lists paths for a person.
func Join(paths []Path) string {
	quoted := make([]string, len(paths))
	for i, p := range paths {
		quoted[i] = "`" + string(p) + "`"
	}
	return strings.Join(quoted, ", ")
}

func (c *Checker) checkPaths(at string, paths []Path) {
	for i, p := range paths {
		switch {
		case slices.Contains(p.Keys(), "") || strings.ContainsAny(string(p), "[]*`"):
			c.Add(at, "%q is no path; join names with dots, and leave lists out, as in \"recipients.email\"", p)
		case slices.Contains(paths[:i], p):
			c.Add(at, "`%s` is named twice", p)
		}
	}
}
