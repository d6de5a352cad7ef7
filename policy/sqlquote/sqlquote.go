// Package sqlquote writes names and texts into Postgres statements, for package
// policy and for the provider that runs what it allows.
//
// A NUL is left as it is, since no quoting can carry one and dropping it would
// name something else.
package sqlquote

import "strings"

// Identifier quotes a name. Several parts make a qualified name, as in
// "public"."orders".
func Identifier(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
	}
	return strings.Join(quoted, ".")
}

// Literal quotes a text, for a statement that runs under
// standard_conforming_strings=on.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
