package upstream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/connection"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
	"github.com/gatehouse/gatehouse/store"
)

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
	address := u.Recipient()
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
