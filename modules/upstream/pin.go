package upstream

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/meaning"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
	"github.com/gatehouse/gatehouse/store"
)

const (
	maxDescription = 16_000

	// repeatKey is what the gateway tells an agent to add, to repeat an approved call.
	repeatKey = "idempotency_key"
)

// pins are InstalledModule.Pinned, by the tools' upstream names.
type pins map[string]pin

// A pin is a tool as it was at install.
type pin struct {
	Title       string          `json:"title"`
	Description string          `json:"description"`
	Input       json.RawMessage `json:"input"`
	Destructive bool            `json:"destructive"`
	ReadOnly    bool            `json:"read_only,omitempty"`

	// Digest is the definition's Spelling when its Meaning was first pinned. Plans are tied to it.
	Digest string `json:"digest"`

	// Meaning is the definition's Digest. The pin of an earlier release lacks it until the
	// server is next seen to match.
	Meaning string `json:"meaning,omitempty"`

	// AddedKey says that repeatKey is the gateway's argument, not the server's.
	AddedKey bool `json:"added_key,omitempty"`

	// Withdrawn is kept here so that an upgrade clears it, even if the server
	// has gone back to the pinned definition.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

func newPin(t manifest.Tool, d remote.Definition) (p pin, err error) {
	if d.Input == nil {
		return p, errors.New("it has no input schema")
	}
	if len(d.Title)+len(d.Description) > maxDescription {
		return p, fmt.Errorf("its title and description have more than %d bytes", maxDescription)
	}
	p = pin{
		Title: cmp.Or(d.Title, t.Name), Description: cmp.Or(d.Description, d.Title, t.Name), Destructive: d.Destructive, ReadOnly: d.ReadOnly,
		Digest: d.Spelling(d.Input), Meaning: d.Digest,
	}
	makePortable(d.Input)
	properties, _ := d.Input["properties"].(map[string]any)
	if p.AddedKey = t.Writing() && properties[repeatKey] == nil; p.AddedKey {
		if properties == nil {
			properties = map[string]any{}
		}
		properties[repeatKey] = map[string]any{
			"type": "string", "description": "Leave it out, unless an answer asks for a new one. It does not make a retry safe.",
		}
		d.Input["properties"] = properties
	}
	p.Input, err = json.Marshal(d.Input)
	return p, err
}

// matches says that a server's definition means what the pinned one does.
func (p pin) matches(d remote.Definition) bool {
	if p.Meaning != "" {
		return p.Meaning == d.Digest
	}
	// If the digest fits a stored input, it proves that all else is as it was.
	return d.Input != nil && p.Digest == d.Spelling(d.Input) || slices.ContainsFunc(p.serverInputs(), func(input map[string]any) bool {
		return p.Digest == d.Spelling(input) && meaning.OfSchema(input) == meaning.OfSchema(d.Input)
	})
}

// isSaferThan goes by the server's own hints.
func (p pin) isSaferThan(d remote.Definition) bool {
	return p.ReadOnly && !d.ReadOnly || !p.Destructive && d.Destructive
}

// serverInputs has what the server's own schema may have been, unless makePortable changed it.
func (p pin) serverInputs() []map[string]any {
	var input map[string]any
	decoder := json.NewDecoder(bytes.NewReader(p.Input))
	if decoder.UseNumber(); decoder.Decode(&input) != nil {
		return nil
	}
	if !p.AddedKey {
		return []map[string]any{input}
	}
	properties, _ := input["properties"].(map[string]any)
	delete(properties, repeatKey)
	bare := maps.Clone(input)
	delete(bare, "properties")
	return []map[string]any{input, bare}
}

// Repin returns what Pin has just fetched, but with the earlier pins of the tools that mean
// the same. So a mere respelling is no change, and their waiting plans can still be approved.
func (Installer) Repin(was, fetched string) string {
	var before, next pins
	if json.Unmarshal([]byte(was), &before) != nil || json.Unmarshal([]byte(fetched), &next) != nil {
		return fetched // an upgrade is how damaged pins are mended
	}
	for name, now := range next {
		old := before[name]
		if old.Digest != now.Digest && (old.Meaning == "" || old.Meaning != now.Meaning) {
			continue
		}
		if old.AddedKey != now.AddedKey { // the manifest has changed whether it writes
			old.Input, old.AddedKey, old.Meaning = now.Input, now.AddedKey, now.Meaning
		}
		old.Withdrawn = false
		next[name] = old
	}
	text, _ := next.encode() // they were decoded from JSON
	return text
}

func (p pins) encode() (string, error) {
	text, err := json.Marshal(p)
	return string(text), err
}

// read takes an installed module apart.
func read(row store.InstalledModule) (m *manifest.Manifest, pinned pins, err error) {
	if m, err = manifest.Parse(row.ID+".toml", row.Manifest); err != nil {
		return nil, nil, err
	}
	err = json.Unmarshal([]byte(row.Pinned), &pinned)
	return m, pinned, err
}
