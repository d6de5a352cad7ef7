// Package manifest reads the file that puts an MCP server behind the gateway.
// It does no I/O.
package manifest

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/tomlfile"
)

const (
	defaultTimeout = 30 * time.Second
	maxTimeout     = 5 * time.Minute
	maxName        = 40
	maxToolName    = 64

	// reservedIDs start the gateway's own groups and tools.
	reservedIDs = "platform sql privacy obop plan user_account"
)

var (
	// With single underscores only, no id and tool can spell another pair's name.
	namePattern = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)
	toolPattern = regexp.MustCompile(`^[A-Za-z0-9_./-]+$`)
)

// A Manifest is the whole file.
type Manifest struct {
	Module struct {
		ID, Version, Provider, Name, Description string
		Dependencies                             map[string]string
	}
	Upstream struct {
		URL, Timeout string
		Headers      map[string]string
	}

	// Groups are declared, or else named by a tool.
	Groups []tool.Group `toml:"group"`
	Tools  []Tool       `toml:"tool"`

	// Timeout bounds one call, from connecting to the end of the answer.
	Timeout time.Duration `toml:"-"`

	file string
	root *tomlfile.Position
}

// A Tool is one of the server's tools that agents may see.
type Tool struct {
	Name, Group         string
	Writes              *bool
	Approval, Untrusted bool

	// Personal are the arguments that get the values of mask tokens.
	Personal []Path

	// PersonalResults are the fields of an answer that become tokens.
	PersonalResults []Path `toml:"personal_results"`
}

// Writing is true unless the manifest says otherwise. What needs approval counts
// as a write, as the gateway holds nothing else.
func (t Tool) Writing() bool { return t.Writes == nil || *t.Writes || t.Approval }

// NameOf is the name that agents see. Their clients take no dot or slash.
func (m *Manifest) NameOf(t Tool) string {
	return m.Module.ID + "__" + strings.NewReplacer(".", "_", "/", "_").Replace(t.Name)
}

// Parse gives each fault as "FILE:LINE: reason".
func Parse(file, text string) (*Manifest, error) {
	m := &Manifest{file: file, Timeout: defaultTimeout}
	if err := m.decode(text); err != nil {
		return nil, err
	}
	c := m.Checker()
	c.checkModule()
	c.checkUpstream()
	c.checkHeaders()
	c.checkTools()
	c.checkGroups()
	return m, c.Err()
}

func isName(name string) bool { return len(name) <= maxName && namePattern.MatchString(name) }

func (c *Checker) checkModule() {
	switch id := c.Module.ID; {
	case !isName(id):
		c.Add("module.id", "%q is no id: use at most %d lower-case letters, digits and single underscores, starting with a letter", id, maxName)
	case slices.Contains(strings.Fields(reservedIDs), id):
		c.Add("module.id", "the id `%s` is reserved; choose another", id)
	}
	if _, err := semver.StrictNewVersion(c.Module.Version); err != nil {
		c.Add("module.version", "%q is no version; write three numbers, as in 1.0.0", c.Module.Version)
	}
	c.Module.Name = cmp.Or(c.Module.Name, c.Module.ID)
}

func (c *Checker) checkUpstream() {
	switch u, err := url.Parse(c.Upstream.URL); {
	case strings.Contains(c.Upstream.URL, "${"), err == nil && u.User != nil:
		c.Add("upstream.url", "`url` is stored, so it takes no password and no ${NAME}; put secrets in `headers`")
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		c.Add("upstream.url", "[upstream] needs a `url` such as https://mcp.example.com/mcp")
	}
	if text := c.Upstream.Timeout; text != "" {
		var err error
		if c.Timeout, err = time.ParseDuration(text); err != nil || c.Timeout <= 0 || c.Timeout > maxTimeout {
			c.Add("upstream.timeout", "%q is no timeout; write one such as \"45s\", up to \"5m\"", text)
		}
	}
}

func (c *Checker) checkTools() {
	if len(c.Tools) == 0 {
		c.Add("tool", "no tool is exposed; add a [[tool]] with a `name` and a `group`")
	}
	taken := map[string]bool{}
	for i, t := range c.Tools {
		at, name := fmt.Sprint("tool.", i), c.NameOf(t)
		switch {
		case !toolPattern.MatchString(t.Name):
			c.Add(at+".name", "a tool needs the `name` that it has upstream, of letters, digits and _ - . /")
		case len(name) > maxToolName:
			c.Add(at+".name", "`%s` is longer than %d characters; choose a shorter module id", name, maxToolName)
		case taken[name]:
			c.Add(at+".name", "two tools would appear as `%s`; leave one out", name)
		}
		taken[name] = true
		c.checkGroupName(at+".group", t.Group)
		c.checkPaths(at+".personal", t.Personal)
		c.checkPaths(at+".personal_results", t.PersonalResults)
	}
}

// checkGroups also declares the groups that tools only name.
func (c *Checker) checkGroups() {
	declared := map[string]bool{}
	for i, g := range c.Groups {
		at := fmt.Sprint("group.", i, ".name")
		if c.checkGroupName(at, g.Name); declared[g.Name] {
			c.Add(at, "the group `%s` is declared twice", g.Name)
		}
		declared[g.Name] = true
	}
	for _, t := range c.Tools {
		if !declared[t.Group] {
			c.Groups, declared[t.Group] = append(c.Groups, tool.Group{Name: t.Group}), true
		}
	}
	for i, g := range c.Groups {
		_, role, _ := strings.Cut(g.Name, ".")
		c.Groups[i].Description = cmp.Or(g.Description, c.Module.Name+": "+role)
		for _, name := range g.Includes {
			if !declared[name] {
				c.Add(fmt.Sprint("group.", i, ".includes"), "%q is no group of this module", name)
			}
		}
	}
}

func (c *Checker) checkGroupName(at, name string) {
	if role, own := strings.CutPrefix(name, c.Module.ID+"."); !own || !isName(role) {
		c.Add(at, "%q is no group of this module; write one such as %s.user", name, c.Module.ID)
	}
}
