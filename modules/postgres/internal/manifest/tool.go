package manifest

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/modules/internal/toolmanifest"
)

// maxSchemaBytes keeps a tool well within what the gateway offers to clients.
const maxSchemaBytes = 12_000

// A Tool is one saved query.
type Tool struct {
	Name        string `toml:"name"`
	Description string `toml:"description,multiline"`
	Group       string `toml:"group"`
	Approval    bool   `toml:"approval,omitempty"`
	Statement   string `toml:"statement,multiline"`

	// Parameters are $1, $2 and so on.
	Parameters []Parameter `toml:"parameter,omitempty"`
}

// Title is the name in words.
func (t Tool) Title() string {
	return strings.ToUpper(t.Name[:1]) + strings.ReplaceAll(t.Name[1:], "_", " ")
}

// Revision changes with what the same arguments would run, and not with a description or a bound.
func (t Tool) Revision() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", t.Statement)
	for _, p := range t.Parameters {
		fmt.Fprintf(sum, " %q %q %t %q %s", p.Name, p.Type, p.List, p.Attribute, encode(p.Default))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:10])
}

func (c *Checker) checkTools() {
	if len(c.Tools) == 0 {
		c.Add("tool", "it has no tool; add a [[tool]] with a `name`, a `description`, a `group` and a `statement`")
	}
	taken := map[string]bool{}
	for i, t := range c.Tools {
		at, name := fmt.Sprint("tool.", i), c.NameOf(t)
		switch {
		case !toolmanifest.IsPlain(t.Name):
			c.Add(at+".name", "%q is no name for a tool: use lower-case letters, digits and single underscores, starting with a letter", t.Name)
		case len(name) > toolmanifest.MaxToolName:
			c.Add(at+".name", "`%s` is longer than %d characters; choose a shorter name or module id", name, toolmanifest.MaxToolName)
		case taken[name]:
			c.Add(at+".name", "two tools are named `%s`; rename one", t.Name)
		}
		taken[name] = true
		if strings.TrimSpace(t.Description) == "" {
			c.Add(at+".description", "the tool needs a `description`, by which an agent chooses it")
		}
		if strings.TrimSpace(t.Statement) == "" {
			c.Add(at+".statement", "the tool needs a `statement`")
		}
		c.checkParameters(at, t.Parameters)
		if size := len(t.Input(true)); size > maxSchemaBytes {
			c.Add(at, "its parameters take %d bytes to describe, and may take %d; shorten their descriptions or `enum`", size, maxSchemaBytes)
		}
	}
}
