// Package blocks reads the MCP content blocks that a tool's answer has in its JSON,
// so that the MCP transport can also send them as blocks. It runs last, on the masked
// answer. As a client refuses a whole answer over one bad block, it passes on only
// what MCP's schema describes.
package blocks

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// A Block is valid under each revision of MCP that has its Type.
type Block struct {
	Type string
	JSON []byte
}

// lenient lets one block's duplicate name or broken text cost only that block.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Find returns the blocks other than text of the list at a JSON Pointer, beside an
// error that says which are left out.
func Find(answer []byte, pointer string) ([]Block, error) {
	list, err := listAt(answer, jsontext.Pointer(pointer))
	if err != nil {
		return nil, fmt.Errorf("there is no list at %q", pointer)
	}
	var found []Block
	var faults []error
	for i, raw := range list {
		if block, err := read(raw); err != nil {
			faults = append(faults, fmt.Errorf("%s/%d: %w", pointer, i, err))
		} else if block.Type != mcp.ContentTypeText {
			found = append(found, block)
		}
	}
	return found, errors.Join(faults...)
}

func listAt(value jsontext.Value, pointer jsontext.Pointer) (list []jsontext.Value, err error) {
	if !pointer.IsValid() {
		return nil, errors.New("the pointer is malformed")
	}
	for name := range pointer.Tokens() {
		var members map[string]jsontext.Value
		if err := json.Unmarshal(value, &members, lenient); err != nil {
			return nil, err
		}
		value = members[name]
	}
	err = json.Unmarshal(value, &list, lenient)
	return list, err
}

func read(raw jsontext.Value) (Block, error) {
	var head struct {
		Type string `json:"type"`
	}
	if err := json.Unmarshal(raw, &head); err != nil {
		return Block{}, err
	}
	var block interface{ check() error }
	switch head.Type {
	case mcp.ContentTypeText:
		return Block{Type: head.Type}, nil
	case mcp.ContentTypeImage, mcp.ContentTypeAudio:
		block = new(media)
	case mcp.ContentTypeResource:
		block = new(embedded)
	case mcp.ContentTypeLink:
		block = new(link)
	default:
		return Block{}, fmt.Errorf("a tool's answer has no block of the type %.40q", head.Type)
	}
	if err := json.Unmarshal(raw, block); err != nil {
		return Block{}, err
	}
	if err := block.check(); err != nil {
		return Block{}, err
	}
	encoded, err := json.Marshal(block, json.Deterministic(true))
	return Block{head.Type, encoded}, err
}
