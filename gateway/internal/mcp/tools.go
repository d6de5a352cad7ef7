package mcp

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const toolsPerPage = 200

// openResult writes a response up to the first member of its result.
func (s *Server) openResult(m *message, stateless bool, size int) []byte {
	b := append(openResponse(s.buffers.get(size+512), m.ID, "result"), '{')
	if stateless {
		b = append(b, s.statelessMembers...)
	}
	return b
}

// listTools pages by name, so a cursor stays good while modules come and go.
func (s *Server) listTools(view *catalog.View, m *message, stateless bool) reply {
	const cursorPrefix = "from:"
	page := view.Tools
	if m.Params.Cursor != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(m.Params.Cursor)
		first, ok := strings.CutPrefix(string(decoded), cursorPrefix)
		if err != nil || !ok {
			return errorReply(0, &rpcError{id: m.ID, Code: mcp.INVALID_PARAMS, Message: "the cursor is not one that tools/list returned"})
		}
		start, _ := slices.BinarySearchFunc(page, first, func(e *catalog.Entry, name string) int { return strings.Compare(e.Name, name) })
		page = page[start:]
	}

	b := s.openResult(m, stateless, min(len(page), toolsPerPage)*2048)
	if stateless {
		b = append(b, `"ttlMs":0,"cacheScope":"private",`...)
	}
	if len(page) > toolsPerPage {
		cursor := base64.RawURLEncoding.EncodeToString([]byte(cursorPrefix + page[toolsPerPage].Name))
		b = append(appendString(append(b, `"nextCursor":`...), cursor), ',')
		page = page[:toolsPerPage]
	}
	b = append(b, `"tools":[`...)
	for i, entry := range page {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendTool(b, entry)
	}
	return reply{body: append(b, `]}}`...)}
}

func appendTool(b []byte, e *catalog.Entry) []byte {
	b = appendString(append(b, `{"name":`...), e.Name)
	b = appendString(append(b, `,"title":`...), e.Title)
	b = appendString(append(b, `,"description":`...), e.Description)
	b = append(append(b, `,"inputSchema":`...), e.Schema.JSON...)
	b = appendString(append(b, `,"annotations":{"title":`...), e.Title)
	b = strconv.AppendBool(append(b, `,"readOnlyHint":`...), e.Access.Kind == tool.Read)
	b = strconv.AppendBool(append(b, `,"destructiveHint":`...), e.Access.Kind == tool.Destructive)
	b = strconv.AppendBool(append(b, `,"idempotentHint":`...), e.Access.Kind == tool.Read)
	b = strconv.AppendBool(append(b, `,"openWorldHint":`...), e.OpenWorld)
	return append(b, `}}`...)
}

func (s *Server) callTool(ctx context.Context, from sender, m *message, stateless bool) (reply, error) {
	resp, err := s.Dispatcher.Call(ctx, dispatch.Request{
		Auth: from.auth, Tool: m.Params.Name, Args: m.Params.Arguments,
		ClientName: from.client.Name, ClientVersion: from.client.Version,
	})
	if err != nil {
		return reply{}, err
	}
	if resp.Outcome == dispatch.UnknownTool {
		return errorReply(0, &rpcError{id: m.ID, Code: mcp.INVALID_PARAMS, Message: fmt.Sprintf("unknown tool: %.128s", m.Params.Name)}), nil
	}

	// The result goes in twice, once with its quotes escaped.
	b := s.openResult(m, stateless, len(resp.JSON)*9/4)
	b = appendString(append(b, `"content":[{"type":"text","text":`...), []byte(resp.JSON))
	b = append(append(b, `}],"structuredContent":`...), resp.JSON...)
	b = strconv.AppendBool(append(b, `,"isError":`...), resp.Outcome.IsError())
	return reply{body: append(b, `}}`...)}, nil
}
