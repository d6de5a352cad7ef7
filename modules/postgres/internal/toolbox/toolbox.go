// Package toolbox converts the postgres-sql tools of MCP Toolbox to a manifest of saved queries.
// A tool with a restriction that a manifest can't express is left out, and so is one with a
// key that is unknown here. It does no I/O, and reads no environment.
package toolbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/gatehouse/gatehouse/modules/internal/toolmanifest"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/manifest"
	"github.com/gatehouse/gatehouse/policy"
)

const sqlTool = "postgres-sql"

// Options say which tools to convert, and into what module.
type Options struct {
	// ID is the module's.
	ID string

	// Source is the one whose tools are converted, as a module has one database. The default
	// is that of the first postgres-sql tool.
	Source string

	// Profile and Database are as in a manifest.
	Profile, Database string
}

type converter struct {
	Options
	file      string
	resources []resource

	// open lets a statement write to any table, and is the default policy in all else.
	open *policy.Policy

	// tools are the converted ones, which have no group yet.
	tools []convertedTool
	notes []note
}

type note struct {
	line int
	text string
}

func (c *converter) note(about resource, format string, args ...any) {
	c.notes = append(c.notes, note{about.line, about.String() + ": " + readable(fmt.Sprintf(format, args...))})
}

// Convert gives each note as "FILE:LINE: resource: remark". It fails if no tool is left.
func Convert(file string, text []byte, options Options) (converted string, notes []string, err error) {
	if err := toolmanifest.CheckID(options.ID); err != nil {
		return "", nil, err
	}
	c := &converter{Options: options, file: file}
	if err := c.read(text); err != nil {
		return "", nil, err
	}
	for _, r := range c.resources {
		c.convert(r)
	}
	m := c.manifest()
	m.Groups, m.Tools = c.assignGroups()

	slices.SortStableFunc(c.notes, func(a, b note) int { return cmp.Compare(a.line, b.line) })
	for _, n := range c.notes {
		notes = append(notes, fmt.Sprintf("%s:%d: %s", file, n.line, n.text))
	}
	if len(m.Tools) == 0 {
		return "", notes, fmt.Errorf("%s has no %s tool that can be converted", file, sqlTool)
	}
	converted, err = encode(m)
	return converted, append(notes, c.summary()), err
}

func (c *converter) read(text []byte) error {
	documents, err := readDocuments(c.file, text)
	if err != nil {
		return err
	}
	if c.resources, err = resourcesIn(c.file, documents); err != nil {
		return err
	}
	var sources []string
	for _, r := range c.resources {
		if source := readable(r.field("source").String()); r.kind == "tool" && r.variety == sqlTool && source != "" && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	if c.Source == "" && len(sources) > 0 {
		c.Source = sources[0]
	} else if len(sources) > 0 && !slices.Contains(sources, c.Source) {
		return fmt.Errorf("no %s tool of %s has the source %q: use one of %q", sqlTool, c.file, c.Source, sources)
	}
	open, err := policy.Parse([]byte("table_access: {default: read_write}"), func(string) string { return "" })
	if err == nil {
		c.open = open.Databases[0].Policy
	}
	return err
}

func (c *converter) convert(r resource) {
	switch r.kind {
	case "tool":
		if t, err := c.convertTool(r); err != nil {
			c.note(r, "left out, as %v", err)
		} else {
			c.tools = append(c.tools, t)
			for _, remark := range t.remarks {
				c.note(r, "%s", remark)
			}
		}
	case "source":
		c.noteSource(r)
	case "toolset", "group":
		c.noteToolset(r)
	case "authService", "authSource":
		c.note(r, "not converted, as Gatehouse signs every caller in itself; GATEHOUSE_OIDC_ISSUER names a provider")
	default:
		c.note(r, "not converted, as a manifest has nothing of the kind")
	}
}

// noteSource names keys, and never their values.
func (c *converter) noteSource(r resource) {
	if readable(r.name) != c.Source {
		c.note(r, "not converted, as this module is for another source")
		return
	}
	remark := "a manifest holds no connection; give the gateway this database, and a role with no more rights, in GATEHOUSE_SQL_URL or the policy"
	if others := r.otherKeys("kind type name host port database user password project region cluster instance"); len(others) > 0 {
		remark += ". Its `" + strings.Join(others, "`, `") + "` is not converted: set the like there"
	}
	c.note(r, "%s", remark)
}

func (c *converter) summary() string {
	all, writing := 0, []string{}
	for _, r := range c.resources {
		if r.kind == "tool" {
			all++
		}
	}
	for _, t := range c.tools {
		if t.writes {
			writing = append(writing, t.Name)
		}
	}
	summary := fmt.Sprintf("Converted %d of %d tools.", len(c.tools), all)
	if len(writing) > 0 {
		summary += " These write, so the policy must mark their tables read_write before the install: " + strings.Join(writing, ", ") + "."
	}
	return summary
}

func (c *converter) manifest() *manifest.Manifest {
	return &manifest.Manifest{
		Module: toolmanifest.Module{ID: c.ID, Version: "1.0.0", Provider: manifest.Provider, Description: "Saved queries from MCP Toolbox."},
		SQL:    manifest.Place{Database: c.Database, Profile: c.Profile},
	}
}

// encode returns only what passes the checks of an install that need no database.
func encode(m *manifest.Manifest) (string, error) {
	const file = "manifest"
	text, err := toml.Marshal(m)
	if err != nil {
		return "", err
	}
	parsed, err := manifest.Parse(file, string(text))
	if err == nil {
		err = parsed.CheckStatements()
	}
	if err != nil {
		// Its lines are those of a text that nobody sees.
		first, _, _ := strings.Cut(err.Error(), "\n")
		_, cause, _ := strings.Cut(first, ": ")
		return "", errors.New("a manifest would refuse it: " + cause)
	}
	return string(text), nil
}
