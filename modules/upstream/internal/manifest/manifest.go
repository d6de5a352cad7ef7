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
	Groups []Group `toml:"group"`
	Tools  []Tool  `toml:"tool"`

	// Timeout bounds one call, from connecting to the end of the answer.
	Timeout time.Duration `toml:"-"`

	file  string
	lines map[string]int
}

// A Group is declared, or else named by a tool.
type Group struct {
	Name, Description string
	Includes          []string
}

// A Tool is one of the server's tools that agents may see.
type Tool struct {
	Name, Group         string
	Writes              *bool
	Approval, Untrusted bool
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
	f := &Faults{Manifest: m}
	f.checkModule()
	f.checkUpstream()
	f.checkHeaders()
	f.checkTools()
	f.checkGroups()
	return m, f.Err()
}

func isName(name string) bool { return len(name) <= maxName && namePattern.MatchString(name) }

func (f *Faults) checkModule() {
	switch id := f.Module.ID; {
	case !isName(id):
		f.Add("module.id", "%q is no id: use at most %d lower-case letters, digits and single underscores, starting with a letter", id, maxName)
	case slices.Contains(strings.Fields(reservedIDs), id):
		f.Add("module.id", "the id `%s` is reserved; choose another", id)
	}
	if _, err := semver.StrictNewVersion(f.Module.Version); err != nil {
		f.Add("module.version", "%q is no version; write three numbers, as in 1.0.0", f.Module.Version)
	}
	f.Module.Name = cmp.Or(f.Module.Name, f.Module.ID)
}

func (f *Faults) checkUpstream() {
	switch u, err := url.Parse(f.Upstream.URL); {
	case strings.Contains(f.Upstream.URL, "${"), err == nil && u.User != nil:
		f.Add("upstream.url", "`url` is stored, so it takes no password and no ${NAME}; put secrets in `headers`")
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		f.Add("upstream.url", "[upstream] needs a `url` such as https://mcp.example.com/mcp")
	}
	if text := f.Upstream.Timeout; text != "" {
		var err error
		if f.Timeout, err = time.ParseDuration(text); err != nil || f.Timeout <= 0 || f.Timeout > maxTimeout {
			f.Add("upstream.timeout", "%q is no timeout; write one such as \"45s\", up to \"5m\"", text)
		}
	}
}

func (f *Faults) checkTools() {
	if len(f.Tools) == 0 {
		f.Add("tool", "no tool is exposed; add a [[tool]] with a `name` and a `group`")
	}
	taken := map[string]bool{}
	for i, t := range f.Tools {
		at, name := fmt.Sprint("tool.", i), f.NameOf(t)
		switch {
		case !toolPattern.MatchString(t.Name):
			f.Add(at+".name", "a tool needs the `name` that it has upstream, of letters, digits and _ - . /")
		case len(name) > maxToolName:
			f.Add(at+".name", "`%s` is longer than %d characters; choose a shorter module id", name, maxToolName)
		case taken[name]:
			f.Add(at+".name", "two tools would appear as `%s`; leave one out", name)
		}
		taken[name] = true
		f.checkGroupName(at+".group", t.Group)
	}
}

// checkGroups also declares the groups that tools only name.
func (f *Faults) checkGroups() {
	declared := map[string]bool{}
	for i, g := range f.Groups {
		at := fmt.Sprint("group.", i, ".name")
		if f.checkGroupName(at, g.Name); declared[g.Name] {
			f.Add(at, "the group `%s` is declared twice", g.Name)
		}
		declared[g.Name] = true
	}
	for _, t := range f.Tools {
		if !declared[t.Group] {
			f.Groups, declared[t.Group] = append(f.Groups, Group{Name: t.Group}), true
		}
	}
	for i, g := range f.Groups {
		_, role, _ := strings.Cut(g.Name, ".")
		f.Groups[i].Description = cmp.Or(g.Description, f.Module.Name+": "+role)
		for _, name := range g.Includes {
			if !declared[name] {
				f.Add(fmt.Sprint("group.", i, ".includes"), "%q is no group of this module", name)
			}
		}
	}
}

func (f *Faults) checkGroupName(at, name string) {
	if role, own := strings.CutPrefix(name, f.Module.ID+"."); !own || !isName(role) {
		f.Add(at, "%q is no group of this module; write one such as %s.user", name, f.Module.ID)
	}
}
