package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
	"github.com/gatehouse/gatehouse/store"
)

// Installer is the registry's host for modules that name an MCP server.
type Installer struct {
	Getenv func(string) string

	// CheckSchema says why the gateway would not offer a tool with this input.
	CheckSchema func([]byte) error

	// Store has the connections and the earlier pins of servers that people sign in to.
	Store *store.Store

	// Terminal is set on the command line. Without it, no module with a command is taken.
	Terminal *Terminal
}

// Bundled is empty.
func (Installer) Bundled() map[string]string { return nil }

// Defaults is empty.
func (Installer) Defaults() []string { return nil }

// Check also wants the manifest's variables to be set.
func (in Installer) Check(file, text string, _ []store.InstalledModule) error {
	m, err := manifest.Parse(file, text)
	if err == nil {
		_, err = in.reach(m)
	}
	return err
}

// Prefixes has the module's id.
func (Installer) Prefixes(text string) ([]string, error) {
	m, err := manifest.Parse("manifest", text)
	if err != nil {
		return nil, err
	}
	return []string{m.Module.ID}, nil
}

// Pin asks the server for the definitions of the exposed tools.
func (in Installer) Pin(ctx context.Context, file, text string) (string, error) {
	m, err := manifest.Parse(file, text)
	if err != nil {
		return "", err
	}
	r, err := in.reach(m)
	if err != nil {
		return "", err
	}
	defer r.close()
	checker := m.Checker()
	offered, err := in.list(ctx, m, r)
	switch {
	case err != nil && m.Upstream.Command != nil:
		checker.Add("upstream.command", "%s; check `command`, `env` and `timeout`", forOperator(m.Upstream, err))
	case err != nil && m.Upstream.SignsIn() && !errors.As(err, new(*remote.Failure)):
		checker.Add("upstream.auth", "%w", err)
	case err != nil:
		checker.Add("upstream.url", "%v; check that it runs, and `url`, `headers` and `timeout`", err)
	}
	if err != nil {
		return "", checker.Err()
	}
	was, err := in.stored(ctx, m.Module.ID)
	if err != nil {
		return "", err
	} else if offered == nil && was.Active && was.Manifest == text && tool.InstallerOf(ctx) != "" {
		return "", fmt.Errorf("%s lists its tools only after a sign-in, so first press Connect on your Security page", m.Module.Name)
	}
	earlier := earlierPins(was, m)

	pinned := pins{}
	for i, t := range m.Tools {
		at := fmt.Sprint("tool.", i, ".name")
		definition, listed := offered[t.Name]
		p, kept := earlier[t.Name]
		var err error
		switch {
		case listed:
			p, err = newPin(t, definition)
		case !m.Upstream.SignsIn():
			checker.Add(at, "the server has no tool %q; it has %.1000s", t.Name, fmt.Sprintf("%q", slices.Sorted(maps.Keys(offered))))
			continue
		case !kept:
			continue
		}
		if pinned[t.Name] = p; err == nil {
			err = in.checkPin(t, p)
		}
		if lacking, ok := errors.AsType[*noArgumentError](err); ok {
			checker.Add(fmt.Sprint("tool.", i, ".personal"), "`%s` %v", t.Name, lacking)
			continue
		}
		if err != nil {
			checker.Add(at, "`%s` can't be offered, so leave it out or change it upstream: %.500s", t.Name, strings.Join(strings.Fields(err.Error()), " "))
		}
	}
	if err := checker.Err(); err != nil {
		return "", err
	}
	return pinned.encode()
}

func (in Installer) checkPin(t manifest.Tool, p pin) error {
	input, err := offerInput(p.Input, t.Personal)
	if err != nil {
		return err
	}
	return in.CheckSchema(input.schema)
}

// stored is zero for a module that the store doesn't know.
func (in Installer) stored(ctx context.Context, id string) (row store.InstalledModule, err error) {
	if in.Store == nil {
		return row, nil
	}
	rows, err := store.Modules(ctx, in.Store)
	if i := slices.IndexFunc(rows, func(row store.InstalledModule) bool { return row.ID == id }); i >= 0 {
		row = rows[i]
	}
	return row, err
}

// earlierPins stand for the tools that a server with sign-in has not listed to whoever upgrades.
func earlierPins(row store.InstalledModule, m *manifest.Manifest) pins {
	was, pinned := installed(row)
	if was == nil || was.Upstream.URL != m.Upstream.URL {
		return nil
	}
	for _, old := range was.Tools {
		// A pin's schema depends on whether the tool writes.
		if !slices.ContainsFunc(m.Tools, func(t manifest.Tool) bool { return t.Name == old.Name && t.Writing() == old.Writing() }) {
			delete(pinned, old.Name)
		}
	}
	return pinned
}

// installed is nil for a module that is not installed, or is damaged.
func installed(row store.InstalledModule) (*manifest.Manifest, pins) {
	if m, pinned, err := read(row); err == nil && row.Active {
		return m, pinned
	}
	return nil, nil
}
