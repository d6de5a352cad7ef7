// Package rights shows groups to people: the part of a form where they hand some
// of theirs to an agent, which consent and New token share, and what an agent has.
package rights

import (
	"embed"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
)

//go:embed templates/*.html static
var files embed.FS

// Files has the partials. "rights" shows a Form, and needs "rights head". "group
// text" labels a GroupChoice, "section note" heads a Section, "agent groups" shows
// an Agent, and "names" lists groups or attributes.
func Files() page.Files { return page.Files{FS: files} }
