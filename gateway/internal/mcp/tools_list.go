package mcp

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
)

// cursorPrefix marks our cursors, as mcp-go takes any base64 for one of its own.
const cursorPrefix = "after:"

// listTools pages by name, so a cursor stays good while modules come and go.
func (s *Server) listTools(ctx context.Context, view *catalog.View, m *message, protocol string, stateless bool) (reply, error) {
	library, err := s.views.of(view)
	if err != nil {
		return reply{}, err
	}
	cursor, ours := strings.CutPrefix(m.Params.Cursor, cursorPrefix)

	// mcp-go gets what parse has read, so that the two can't disagree.
	request := appendString([]byte(`{"jsonrpc":"2.0","id":"","method":"tools/list","params":{"cursor":`), cursor)
	if stateless {
		request = append(request, `,"_meta":{"`+mcp.MetaKeyProtocolVersion+`":"`+statelessVersion+`","`+mcp.MetaKeyClientCapabilities+`":{}}`...)
	}
	response, _ := library.HandleMessage(ctx, append(request, `}}`...)).(mcp.JSONRPCResponse)
	page, listed := response.Result.(mcp.ListToolsResult)
	if !listed || !ours && cursor != "" {
		return errorReply(0, &rpcError{id: m.ID, Code: mcp.INVALID_PARAMS, Message: "the cursor is not one that tools/list returned"}), nil
	}
	if page.NextCursor != "" {
		page.NextCursor = cursorPrefix + page.NextCursor
	}
	if stateless {
		// Every result names the server alike. Only a handshake adds its title.
		page.Meta.SetServerInfo(mcp.Implementation{Name: serverName, Version: s.Version})
	}
	definitions := library.definitions
	if !stateless && protocol == mcp.ProtocolVersion20250326 {
		definitions = library.definitions20250326
	}
	body, err := s.encodePage(m, page, definitions)
	return reply{body: body}, err
}

// encodePage joins the tools by hand for speed. mcp-go would encode each of them
// anew, which for 50 tools costs several times as much as the whole request.
func (s *Server) encodePage(m *message, page mcp.ListToolsResult, definitions map[string][]byte) ([]byte, error) {
	others, err := json.Marshal(page.PaginatedResult)
	if err != nil {
		return nil, err
	}
	b := append(openResponse(s.buffers.get(len(page.Tools)*2048+512), m.ID, "result"), '{')
	if members := others[1 : len(others)-1]; len(members) > 0 {
		b = append(append(b, members...), ',')
	}
	b = append(b, `"tools":[`...)
	for i := range page.Tools {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, definitions[page.Tools[i].Name]...)
	}
	return append(b, `]}}`...), nil
}
