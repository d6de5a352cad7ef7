package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
	"github.com/gatehouse/gatehouse/store"
)

// Installer is the registry's host for modules that name an MCP server.
type Installer struct {
	Getenv func(string) string

	// CheckSchema says why the gateway would not offer a tool with this input.
	CheckSchema func([]byte) error
}

// Bundled is empty.
func (Installer) Bundled() map[string]string { return nil }

// Defaults is empty.
func (Installer) Defaults() []string { return nil }

// Check also wants the headers' variables to be set.
func (in Installer) Check(file, text string, _ []store.InstalledModule) error {
	m, err := manifest.Parse(file, text)
	if err == nil {
		_, _, err = m.Headers(in.Getenv)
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

func dial(m *manifest.Manifest, getenv func(string) string) (remote.Server, error) {
	headers, secrets, err := m.Headers(getenv)
	if err != nil {
		return nil, err
	}
	return remote.NewEndpoint(m.Upstream.URL, headers, secrets), nil
}

// Pin asks the server for the definitions of the exposed tools.
func (in Installer) Pin(ctx context.Context, file, text string) (string, error) {
	m, err := manifest.Parse(file, text)
	if err != nil {
		return "", err
	}
	server, err := dial(m, in.Getenv)
	if err != nil {
		return "", err
	}
	defer server.Close()
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	checker := m.Checker()
	session, offered, err := server.Open(ctx)
	if err != nil {
		checker.Add("upstream.url", "the server %v; check that it runs, and `url`, `headers` and `timeout`", err)
		return "", checker.Err()
	}
	session.Release()

	pinned := pins{}
	for i, t := range m.Tools {
		at := fmt.Sprint("tool.", i, ".name")
		definition, ok := offered[t.Name]
		if !ok {
			checker.Add(at, "the server has no tool %q; it has %.1000s", t.Name, fmt.Sprintf("%q", slices.Sorted(maps.Keys(offered))))
			continue
		}
		if pinned[t.Name], err = newPin(t, definition); err == nil {
			var input offeredInput
			if input, err = offerInput(pinned[t.Name].Input, t.Personal); err == nil {
				err = in.CheckSchema(input.schema)
			}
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

// Apply has nothing to store. Its steps show what is about to be trusted.
func (Installer) Apply(_ context.Context, _ *store.Tx, _ string, was, next store.InstalledModule, _ []store.InstalledModule) ([]string, error) {
	m, pinned, err := read(next)
	if err != nil {
		return nil, err
	}
	address, _, _ := strings.Cut(m.Upstream.URL, "?")
	steps := []string{"Send calls to " + address + "."}
	if names := m.Variables(); len(names) > 0 {
		steps = append(steps, "Send it "+strings.Join(names, ", ")+" from the environment.")
	}
	var before pins
	if was.Active {
		_, before, _ = read(was) // if it is damaged, every tool is new
	}
	for _, t := range m.Tools {
		now, old := pinned[t.Name], before[t.Name]
		what := fmt.Sprintf("%s for %s (%s)", m.NameOf(t), t.Group, traits(t))
		switch {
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
	return steps, nil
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
