package upstream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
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
	Digest      string          `json:"digest"`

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
	p = pin{Title: cmp.Or(d.Title, t.Name), Description: cmp.Or(d.Description, d.Title, t.Name), Destructive: d.Destructive, Digest: d.Digest}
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

// matches says that a server's definition is the pinned one.
func (p pin) matches(d remote.Definition) bool { return p.Digest == d.Digest }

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
