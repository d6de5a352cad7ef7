package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/connection"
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
		checker.Add("upstream.command", "%s; check `command`, `env` and `timeout`", forOperator(err))
	case err != nil && m.Upstream.SignsIn() && !errors.As(err, new(*remote.Failure)):
		checker.Add("upstream.auth", "%w", err)
	case err != nil:
		checker.Add("upstream.url", "%v; check that it runs, and `url`, `headers` and `timeout`", err)
	}
	if err != nil {
		return "", checker.Err()
	}
	earlier, err := in.earlierPins(ctx, m)
	if err != nil {
		return "", err
	}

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

// earlierPins stand for the tools that a server with sign-in has not listed to whoever upgrades.
func (in Installer) earlierPins(ctx context.Context, m *manifest.Manifest) (pins, error) {
	if !m.Upstream.SignsIn() || in.Store == nil {
		return nil, nil
	}
	rows, err := store.Modules(ctx, in.Store)
	i := slices.IndexFunc(rows, func(row store.InstalledModule) bool { return row.ID == m.Module.ID })
	if i < 0 {
		return nil, err
	}
	was, pinned := installed(rows[i])
	if was == nil || was.Upstream.URL != m.Upstream.URL {
		return nil, nil
	}
	for _, old := range was.Tools {
		// A pin's schema depends on whether the tool writes.
		if !slices.ContainsFunc(m.Tools, func(t manifest.Tool) bool { return t.Name == old.Name && t.Writing() == old.Writing() }) {
			delete(pinned, old.Name)
		}
	}
	return pinned, nil
}

// installed is nil for a module that is not installed, or is damaged.
func installed(row store.InstalledModule) (*manifest.Manifest, pins) {
	if m, pinned, err := read(row); err == nil && row.Active {
		return m, pinned
	}
	return nil, nil
}

// Apply drops the connections that are for another server. Its steps show what is about to be trusted.
func (Installer) Apply(ctx context.Context, tx *store.Tx, _ string, was, next store.InstalledModule, _ []store.InstalledModule) ([]string, error) {
	m, pinned, err := read(next)
	if err != nil {
		return nil, err
	}
	steps := reachSteps(m)
	earlier, before := installed(was)
	if earlier == nil || earlier.Upstream.URL != m.Upstream.URL || !m.Upstream.SignsIn() {
		if dropped, err := connection.Drop(ctx, tx, next.ID); err != nil {
			return nil, err
		} else if dropped > 0 {
			steps = append(steps, "Drop people's earlier connections.")
		}
	}
	for _, t := range m.Tools {
		now, old := pinned[t.Name], before[t.Name]
		what := fmt.Sprintf("%s for %s (%s)", m.NameOf(t), t.Group, traits(t))
		switch {
		case now.Digest == "":
			steps = append(steps, "Don't offer "+what+" yet, as the server has not listed it.")
		case old.Digest == "":
			steps = append(steps, fmt.Sprintf("Add %s: %q", what, now.Description))
		case old.Digest != now.Digest:
			steps = append(steps, fmt.Sprintf("Accept the changed %s: %q, with the input %s", what, now.Description, now.Input))
		case old.Withdrawn:
			steps = append(steps, "Restore "+what+".")
		default:
			steps = append(steps, "Keep "+what+".")
		}
		delete(before, t.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		steps = append(steps, "Remove "+m.NameOf(manifest.Tool{Name: name})+".")
	}
	if len(pinned) < len(m.Tools) {
		steps = append(steps, "The server lists tools by who is signed in. "+howToPin(next.ID))
	}
	return steps, nil
}

func reachSteps(m *manifest.Manifest) []string {
	u := m.Upstream
	address, _, _ := strings.Cut(u.URL, "?")
	steps := []string{"Send calls to " + address + "."}
	if u.Command != nil {
		steps[0] = "Run this program on the gateway's host, with the gateway's own rights and no sandbox:\n" + u.Target()
	} else if u.SignsIn() {
		steps[0] = "Send calls to " + address + ", as each person who has connected to it."
	}
	if names := m.Variables(); len(names) > 0 {
		steps = append(steps, "Send it "+strings.Join(names, ", ")+" from the environment.")
	}
	if u.OAuth.ClientSecret != "" {
		steps = append(steps, "Send "+u.OAuth.Issuer+" "+u.OAuth.ClientSecret+" from the environment.")
	}
	if len(u.OAuth.Hosts) > 0 {
		steps = append(steps, "Let its sign-in use "+strings.Join(u.OAuth.Hosts, ", ")+", even if private or without TLS.")
	}
	return steps
}

func traits(t manifest.Tool) string {
	words := "reads"
	if t.Writing() {
		words = "writes"
	}
	if t.Approval {
		words += ", needs approval"
	}
	if t.Untrusted {
		words += ", returns untrusted text"
	}
	if t.Egress {
		words += ", shows its arguments to outsiders"
	}
	if len(t.Personal) > 0 {
		words += "; gets the real values of tokens in " + manifest.Join(t.Personal)
	}
	if len(t.PersonalResults) > 0 {
		words += "; gives agents tokens for " + manifest.Join(t.PersonalResults)
	}
	return words
}
