// Package mcp speaks the Model Context Protocol, over Streamable HTTP and over
// stdio. It decides nothing: calls go to the dispatcher.
//
// mcp-go, run without state, answers the handshakes and checks the 2026-07-28
// headers. Sessions, cancellation, batches and the two tool methods are ours:
// the library keeps sessions in one process, lets one token cancel another's
// call, and encodes every result twice.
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
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/internal/session"
	"github.com/gatehouse/gatehouse/store"
)

const (
	serverName       = "gatehouse"
	statelessVersion = mcp.ProtocolVersion20260728
	batchVersion     = mcp.ProtocolVersion20250326
	maxBatch         = 100

	instructions = "Gatehouse stands between you and this team's data. Every call is checked and recorded. " +
		"You see only the tools that you may use. A refusal names its cause and the way out: follow it, or tell the person you work for."
)

// Versions lists the revisions served, newest first.
func Versions() []string {
	return []string{statelessVersion, mcp.ProtocolVersion20251125, mcp.ProtocolVersion20250618, batchVersion}
}

// Config is what a Server needs.
type Config struct {
	Version    string
	Store      *store.Store
	Authority  *access.Authority
	Dispatcher *dispatch.Dispatcher
	Sessions   *session.Table
	Limiter    *middleware.Limiter
}

// A Server is safe for concurrent use.
type Server struct {
	Config
	library *server.MCPServer
	running runningCalls
	buffers bufferPool

	// statelessMembers start every result of 2026-07-28.
	statelessMembers []byte
}

// NewServer returns a server for both transports.
func NewServer(cfg Config) *Server {
	members := appendString([]byte(`"resultType":"complete","_meta":{"`+mcp.MetaKeyServerInfo+`":{"name":"`+serverName+`","version":`), cfg.Version)
	return &Server{
		Config:           cfg,
		library:          server.NewMCPServer(serverName, cfg.Version, server.WithTitle("Gatehouse"), server.WithToolCapabilities(false)),
		statelessMembers: append(members, `}},`...),
	}
}

// A sender is who a message came from.
type sender struct {
	auth       access.Auth
	credential string
	client     implementation
}

// A reply is an encoded response. Its body is nil if none is due.
type reply struct {
	body []byte

	// status is the HTTP status, if it is not 200.
	status int

	// opened is what an initialize agreed on.
	opened *session.Session
}

func errorReply(status int, e *rpcError) reply { return reply{body: e.encode(), status: status} }

// handle answers one message. An error is a sender that can't be authorized, or
// a store that is down.
func (s *Server) handle(ctx context.Context, from sender, m *message) (reply, error) {
	stateless := m.Params.Meta.Version == statelessVersion
	if m.isRequest() {
		if e := checkMeta(m); e != nil {
			return errorReply(http.StatusBadRequest, e), nil
		}
		if stateless {
			from.client = m.Params.Meta.Client
		}
		if m.Method == mcp.MethodToolsCall {
			return s.callTool(ctx, from, m, stateless)
		}
	}

	p, err := s.Authority.Current(ctx, from.auth)
	switch {
	case err != nil:
		return reply{}, err
	case m.Method == mcp.MethodNotificationCancelled:
		return reply{}, s.cancel(ctx, from.callKey(m.Params.RequestID))
	case !m.isRequest():
		return reply{}, nil
	case m.Method == mcp.MethodToolsList:
		return s.listTools(p.View, m, stateless), nil
	case m.Method == mcp.MethodInitialize, m.Method == mcp.MethodPing, m.Method == mcp.MethodServerDiscover:
		return s.askLibrary(ctx, p, m, stateless)
	default:
		r := reply{body: (&rpcError{id: m.ID, Code: mcp.METHOD_NOT_FOUND, Message: fmt.Sprintf("the method %.100q is not supported", m.Method)}).encode()}
		if stateless {
			r.status = http.StatusNotFound
		}
		return r, nil
	}
}

func checkMeta(m *message) *rpcError {
	switch meta := m.Params.Meta; {
	case meta.Version != "" && !slices.Contains(Versions(), meta.Version):
		return unsupportedVersion(m, meta.Version)
	case meta.Version == statelessVersion && meta.Capabilities.Kind() != '{':
		return &rpcError{id: m.ID, Code: mcp.INVALID_PARAMS, Message: "_meta needs the object " + mcp.MetaKeyClientCapabilities}
	default:
		return nil
	}
}

func unsupportedVersion(m *message, version string) *rpcError {
	e := mcp.UnsupportedProtocolVersionError{Version: fmt.Sprintf("%.40s", version), Supported: Versions()}.JSONRPCError().Error
	return &rpcError{id: m.ID, Code: e.Code, Message: e.Message, Data: e.Data}
}

// askLibrary has mcp-go answer, and adds what depends on the caller.
func (s *Server) askLibrary(ctx context.Context, p access.Principal, m *message, stateless bool) (reply, error) {
	var r reply
	var result any
	switch response := s.library.HandleMessage(server.WithSupportedProtocolVersions(ctx, Versions()), m.raw).(type) {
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

	advice := strings.TrimSpace(instructions + "\n\n" + p.View.Instructions)
	switch typed := result.(type) {
	case mcp.DiscoverResult:
		typed.Instructions = advice
		result = typed
	case mcp.InitializeResult:
		if !slices.Contains(Versions(), typed.ProtocolVersion) {
			typed.ProtocolVersion = mcp.ProtocolVersion20251125
		}
		typed.Instructions = advice
		result = typed
		var request mcp.InitializeRequest
		if err := json.Unmarshal(m.raw, &request); err != nil {
			return reply{}, err
		}
		storable := func(text string) string { return fmt.Sprintf("%.128s", strings.ReplaceAll(text, "\x00", "")) }
		r.opened = &session.Session{
			Credential: p.Credential.ID, Protocol: typed.ProtocolVersion,
			ClientName: storable(request.Params.ClientInfo.Name), ClientVersion: storable(request.Params.ClientInfo.Version),
		}
	}
	encoded, err := json.Marshal(result)
	r.body = append(append(openResponse(nil, m.ID, "result"), encoded...), '}')
	return r, err
}
