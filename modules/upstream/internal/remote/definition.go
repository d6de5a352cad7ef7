package remote

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/meaning"
)

// A Definition is a tool as the server describes it.
type Definition struct {
	Title, Description string
	Input              map[string]any
	Destructive        bool

	// ReadOnly and ClosedWorld are the server's own hints.
	ReadOnly, ClosedWorld bool

	// Digest stands for all that a model or a client would act on, however it is spelled.
	Digest string

	earlier string
	output  any
	hints   map[string]any
}

// define folds in the digest of an earlier tool of the same name, so that a
// second definition can't hide behind the pinned one.
func define(t map[string]any, earlier Definition) (d Definition) {
	if earlier.Digest != "" {
		d.earlier = earlier.Spelling(earlier.Input)
	}
	d.output = t["outputSchema"]
	d.hints, _ = t["annotations"].(map[string]any)
	if d.Title, _ = t["title"].(string); d.Title == "" {
		d.Title, _ = d.hints["title"].(string)
	}
	d.Description, _ = t["description"].(string)
	d.Input, _ = t["inputSchema"].(map[string]any)
	d.Destructive = d.hints["destructiveHint"] != false && d.hints["readOnlyHint"] != true
	d.ReadOnly, d.ClosedWorld = d.hints["readOnlyHint"] == true, d.hints["openWorldHint"] == false
	d.Digest = meaning.Digest(earlier.Digest, d.Title, d.Description, meaning.OfSchema(d.Input), meaning.OfSchema(d.output), meaning.OfHints(d.hints, d.Title))
	return d
}

// Spelling is a digest of the definition to the letter, with input as its schema.
// Stored pins have it, so it must never change.
func (d Definition) Spelling(input map[string]any) string {
	text, _ := json.Marshal([]any{d.earlier, d.Title, d.Description, input, d.output, d.hints}) // they were decoded from JSON
	return fmt.Sprintf("%x", sha256.Sum256(text))
}
