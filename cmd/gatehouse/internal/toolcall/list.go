package toolcall

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// Tools returns the definitions of the tools that are listed for the token.
func (c *Client) Tools(ctx context.Context) ([]jsontext.Value, error) {
	var tools []jsontext.Value
	for cursor := ""; ; {
		var page struct {
			Tools []jsontext.Value `json:"tools"`
			Next  string           `json:"nextCursor"`
		}
		if err := c.send(ctx, mcp.MethodToolsList, params{Cursor: cursor}, &page); err != nil {
			return nil, err
		}
		if tools, cursor = append(tools, page.Tools...), page.Next; cursor == "" {
			return tools, nil
		}
	}
}
