// Package scaffold writes the first manifest for a server, for `module init`. It does no I/O.
package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/modules/internal/toolmanifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
)

const (
	// maxBytes leaves room for edits under the registry's 256 KiB.
	maxBytes = 224 << 10

	maxDescriptionBytes = 2000
	maxNameLength       = 100
)

const introduction = `# Review this file before you install it. Delete each tool that agents don't need.
# A line that starts with "# >" is the server's own text, and may be untrue.
#
# writes = false     Agents call the tool freely. Keep it only if the tool changes nothing.
# approval = true    A person approves each call of an agent.
# untrusted = true   Answers may hold outsiders' text, so an agent that gets one is contained.
#                    Every tool has it, as even a local file or record may be an outsider's.
# egress = true      Outsiders may see the arguments, so a contained agent's call is held.
`

// Manifest writes a manifest that manifest.Parse accepts, or fails. usable says why a
// tool can't be offered. notes tell what was left out, also beside an error.
func Manifest(
	id, name string, upstream manifest.Upstream,
	tools map[string]remote.Definition, usable func(name string, d remote.Definition) error,
) (text string, notes []string, err error) {
	if err := toolmanifest.CheckID(id); err != nil {
		return "", nil, err
	}
	head := introduction + moduleTable(id, name) + upstreamTable(upstream) + oauthTable(upstream.OAuth) + groupTables(id)
	if !utf8.ValidString(head) {
		return "", nil, errors.New("a manifest is UTF-8, and the server's address, command or variables are not")
	}
	names, notes := choose(id, tools, usable)

	// Tools get their room first, and their descriptions share the rest.
	room := maxBytes - len(head)
	var tables []string
	for _, name := range names {
		table := toolTable(id, name, tools[name])
		if len(table)+len("\n") > room {
			notes = append(notes, fmt.Sprintf("%d tools from %q on are left out: the manifest would be too large", len(names)-len(tables), name))
			break
		}
		tables, room = append(tables, table), room-len(table)-len("\n")
	}
	if len(tables) == 0 {
		return "", notes, errors.New("the server has no tool that can be offered")
	}
	var file strings.Builder
	file.WriteString(head)
	for i, table := range tables {
		d := tools[names[i]]
		description := comment(cmp.Or(d.Description, d.Title), min(maxDescriptionBytes, room/(len(tables)-i)))
		room -= len(description)
		file.WriteString("\n" + description + table)
	}
	if _, err := manifest.Parse(id+".toml", file.String()); err != nil {
		return "", notes, err
	}
	return file.String(), notes, nil
}

// choose returns the names of the tools that can be exposed, in order.
func choose(id string, tools map[string]remote.Definition, usable func(string, remote.Definition) error) (names, notes []string) {
	m := manifest.Manifest{Module: toolmanifest.Module{ID: id}}
	taken := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		var err error
		exposed := m.NameOf(manifest.Tool{Name: name})
		switch {
		case !manifest.IsToolName(name):
			err = errors.New("a name may have only letters, digits and _ - . /")
		case len(exposed) > toolmanifest.MaxToolName:
			err = fmt.Errorf("with the id before it, its name has more than %d characters", toolmanifest.MaxToolName)
		case taken[exposed] != "":
			err = fmt.Errorf("it would appear as %s, as %q does", exposed, taken[exposed])
		default:
			err = usable(name, tools[name])
		}
		if err != nil {
			notes = append(notes, fmt.Sprintf("%.100q is left out: %.500s", name, oneLine(err.Error())))
			continue
		}
		names, taken[exposed] = append(names, name), name
	}
	return names, notes
}

func moduleTable(id, name string) string {
	name = fmt.Sprintf("%.*s", maxNameLength, cmp.Or(oneLine(name), id))
	return fmt.Sprintf("\n[module]\nid = %s\nversion = \"1.0.0\"\nprovider = \"mcp\"\nname = %s\n", quote(id), quote(name))
}

func upstreamTable(u manifest.Upstream) string {
	table := "\n[upstream]\n"
	if u.Command != nil {
		table += "# This runs as the gateway's user, in no sandbox, and only with GATEHOUSE_UPSTREAM_COMMANDS=true.\n"
		table += "command = " + list(u.Command) + "\n"
	}
	table += optional("url", u.URL)
	if len(u.Env) > 0 {
		table += "env = " + inlineTable(u.Env) + "\n"
	}
	if len(u.Headers) > 0 {
		table += "headers = " + inlineTable(u.Headers) + "\n"
	}
	return table + optional("auth", u.Auth) + optional("timeout", u.Timeout)
}

func oauthTable(o manifest.OAuth) string {
	if o.IsZero() {
		return ""
	}
	table := "\n[upstream.oauth]\n" + optional("client_id", o.ClientID) + optional("client_secret", o.ClientSecret) + optional("issuer", o.Issuer)
	if len(o.Scopes) > 0 {
		table += "scopes = " + list(o.Scopes) + "\n"
	}
	if len(o.Hosts) > 0 {
		table += "hosts = " + list(o.Hosts) + "\n"
	}
	return table
}

func groupTables(id string) string {
	return fmt.Sprintf(`
[[group]]
name = "%[1]s.reader"

[[group]]
name = "%[1]s.writer"
includes = ["%[1]s.reader"]
`, id)
}

func toolTable(id, name string, d remote.Definition) string {
	table := "[[tool]]\nname = " + quote(name) + "\n"
	if d.ReadOnly {
		table += "group = " + quote(id+".reader") + "\nwrites = false    # REVIEW: only the server says so\n"
	} else {
		table += "group = " + quote(id+".writer") + "\napproval = true\n"
	}
	table += "untrusted = true\n"
	if d.ClosedWorld {
		return table + "egress = false    # REVIEW: only the server says so\n"
	}
	return table + "egress = true\n"
}
