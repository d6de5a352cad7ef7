package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/session"
)

// handshake has mcp-go answer initialize, server/discover or ping.
func (s *Server) handshake(ctx context.Context, p access.Principal, m *message, stateless bool) (reply, error) {
	library, err := s.views.of(p.View)
	if err != nil {
		return reply{}, err
	}
	var r reply
	var result any
	switch response := library.HandleMessage(server.WithSupportedProtocolVersions(ctx, Versions()), m.raw).(type) {
	case mcp.JSONRPCResponse:
		result = response.Result
	case mcp.JSONRPCError:
		r = errorReply(http.StatusBadRequest, &rpcError{id: m.ID, Code: response.Error.Code, Message: response.Error.Message, Data: response.Error.Data})
		if stateless && response.Error.Code == mcp.METHOD_NOT_FOUND {
			r.status = http.StatusNotFound
		}
		return r, nil
	default:
		return errorReply(http.StatusBadRequest, &rpcError{id: m.ID, Code: mcp.INVALID_REQUEST, Message: "a request can't also have a result"}), nil
	}

	if agreed, ok := result.(mcp.InitializeResult); ok {
		if !slices.Contains(Versions(), agreed.ProtocolVersion) {
			agreed.ProtocolVersion = mcp.ProtocolVersion20251125
		}
		result = agreed
		var request mcp.InitializeRequest
		if err := json.Unmarshal(m.raw, &request); err != nil {
			return reply{}, err
		}
		storable := func(text string) string { return fmt.Sprintf("%.128s", strings.ReplaceAll(text, "\x00", "")) }
		r.opened = &session.Session{
			Credential: p.Credential.ID, Protocol: agreed.ProtocolVersion,
			ClientName: storable(request.Params.ClientInfo.Name), ClientVersion: storable(request.Params.ClientInfo.Version),
		}
	}
	encoded, err := json.Marshal(result)
	r.body = append(append(openResponse(nil, m.ID, "result"), encoded...), '}')
	return r, err
}
