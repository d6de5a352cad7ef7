// Package manifest reads the file that puts an MCP server behind the gateway.
// It does no I/O.
package manifest

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/modules/internal/toolmanifest"
)

const (
	defaultTimeout = 30 * time.Second
	maxTimeout     = 5 * time.Minute
)

var toolPattern = regexp.MustCompile(`^[A-Za-z0-9_./-]+$`)

// IsToolName says that a server's name for a tool has only characters that can be exposed.
func IsToolName(name string) bool { return toolPattern.MatchString(name) }

// A Manifest is the whole file.
type Manifest struct {
	Module   toolmanifest.Module
	Upstream Upstream

	// Groups are declared, or else named by a tool.
	Groups []toolmanifest.Group `toml:"group"`
	Tools  []Tool               `toml:"tool"`

	// Timeout bounds one call, from connecting to the end of the answer.
	Timeout time.Duration `toml:"-"`

	source toolmanifest.Source
}

// Upstream says how to reach the server: at a URL, or by starting a Command.
type Upstream struct {
	URL     string
	Headers map[string]string
	Auth    string
	OAuth   OAuth

	Command []string
	Env     map[string]string

	Timeout string
}

// Target tells servers apart. It is the URL, or the command with its env, which often holds an address.
func (u Upstream) Target() string {
	if u.Command == nil {
		return u.URL
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(u.Env)) {
		lines = append(lines, fmt.Sprintf("%s=%q", name, u.Env[name]))
	}
	return strings.Join(append(lines, fmt.Sprintf("%q", u.Command)), "\n")
}

// Recipient names who has the values that were sent. It is the address and not the module, as
// several modules may share a server. All programs are one, as they share the host's
// files, and a command changes with each version.
func (u Upstream) Recipient() string {
	if u.Command != nil {
		return "programs"
	}
	address, _, _ := strings.Cut(u.URL, "?")
	return address
}

// A Tool is one of the server's tools that agents may see.
type Tool struct {
	Name, Group         string
	Writes              *bool
	Approval, Untrusted bool

	// Egress says that outsiders see the arguments.
	Egress bool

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
	m := &Manifest{Timeout: defaultTimeout}
	var err error
	if m.source, err = toolmanifest.Decode(file, text, m, allowedKeys); err != nil {
		return nil, err
	}
	c := m.Checker()
	c.CheckModule(&m.Module)
	c.checkUpstream()
	c.checkHeaders()
	c.checkOAuth()
	c.checkCommand()
	c.checkTools()
	var groups []string
	for _, t := range m.Tools {
		groups = append(groups, t.Group)
	}
	m.Groups = c.CheckGroups(m.Module, m.Groups, groups)
	return m, c.Err()
}

func (c *Checker) checkUpstream() {
	if u := c.Upstream; u.Command == nil {
		c.checkURL()
	} else if u.URL != "" || u.Headers != nil || u.Auth != "" {
		c.Add("upstream.command", "a server that is started by `command` has no `url`, `headers` or `auth`; pass its secrets in `env`")
	}
	if text := c.Upstream.Timeout; text != "" {
		var err error
		if c.Timeout, err = time.ParseDuration(text); err != nil || c.Timeout <= 0 || c.Timeout > maxTimeout {
			c.Add("upstream.timeout", "%q is no timeout; write one such as \"45s\", up to \"5m\"", text)
		}
	}
}

func (c *Checker) checkURL() {
	switch u, err := url.Parse(c.Upstream.URL); {
	case strings.Contains(c.Upstream.URL, "${"), err == nil && u.User != nil:
		c.Add("upstream.url", "`url` is stored, so it takes no password and no ${NAME}; put secrets in `headers`")
	case err != nil || !isWebAddress(u):
		c.Add("upstream.url", "[upstream] needs a `url` such as https://mcp.example.com/mcp, or a `command`")
	case c.Upstream.Env != nil:
		c.Add("upstream.env", "`env` is for a server that is started by `command`; pass secrets to a `url` in `headers`")
	}
}

func isWebAddress(u *url.URL) bool {
	return u.Hostname() != "" && u.User == nil && (u.Scheme == "https" || u.Scheme == "http")
}

func (c *Checker) checkTools() {
	if len(c.Tools) == 0 {
		c.Add("tool", "no tool is exposed; add a [[tool]] with a `name` and a `group`")
	}
	taken := map[string]bool{}
	for i, t := range c.Tools {
		at, name := fmt.Sprint("tool.", i), c.NameOf(t)
		switch {
		case !IsToolName(t.Name):
			c.Add(at+".name", "a tool needs the `name` that it has upstream, of letters, digits and _ - . /")
		case len(name) > toolmanifest.MaxToolName:
			c.Add(at+".name", "`%s` is longer than %d characters; choose a shorter module id", name, toolmanifest.MaxToolName)
		case taken[name]:
			c.Add(at+".name", "two tools would appear as `%s`; leave one out", name)
		}
		taken[name] = true
		c.checkPaths(at+".personal", t.Personal)
		c.checkPaths(at+".personal_results", t.PersonalResults)
	}
}
