package remote

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// A Definition is a tool as the server describes it.
type Definition struct {
	Title, Description string
	Input              map[string]any
	Destructive        bool

	// ReadOnly and ClosedWorld are the server's own hints.
	ReadOnly, ClosedWorld bool

	// Digest stands for all that a model or a client would act on.
	Digest string
}

// define folds in the digest of an earlier tool of the same name, so that a
// second definition can't hide behind the pinned one.
func define(t map[string]any, earlier string) (d Definition) {
	hints, _ := t["annotations"].(map[string]any)
	if d.Title, _ = t["title"].(string); d.Title == "" {
		d.Title, _ = hints["title"].(string)
	}
	d.Description, _ = t["description"].(string)
	d.Input, _ = t["inputSchema"].(map[string]any)
	d.Destructive = hints["destructiveHint"] != false && hints["readOnlyHint"] != true
	d.ReadOnly, d.ClosedWorld = hints["readOnlyHint"] == true, hints["openWorldHint"] == false
	canonical, _ := json.Marshal([]any{earlier, d.Title, d.Description, d.Input, t["outputSchema"], hints}) // they were decoded from JSON
	d.Digest = fmt.Sprintf("%x", sha256.Sum256(canonical))
	return d
}
