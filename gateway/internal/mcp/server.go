// Package mcp speaks the Model Context Protocol, over Streamable HTTP and over
// stdio. It decides nothing: calls go to the dispatcher.
//
// Each catalog view has an mcp-go server without sessions, which answers the
// handshakes, lists the view's tools and has their handlers. The transports, sessions,
// cancellation and batches are ours: mcp-go keeps sessions in one process, lets
// one token cancel another's call, has no batches, and parses leniently.
package mcp

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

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
	views            viewServers
	running          runningCalls
	buffers          bufferPool
	statelessMembers []byte
}

// NewServer returns a server for both transports.
func NewServer(cfg Config) *Server {
	s := &Server{Config: cfg, statelessMembers: statelessMembers(cfg.Version)}
	s.views = viewServers{version: cfg.Version, handler: s.handleTool}
	return s
}

// A sender is who a message came from.
type sender struct {
	auth       access.Auth
	credential string
	client     implementation

	// protocol is the revision that its initialize agreed on, if it sent one.
	protocol string
}

// A reply is an encoded response. Its body is nil if none is due.
type reply struct {
	body []byte

	// rest follows the body.
	rest []part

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
		return s.listTools(ctx, p.View, m, from.protocol, stateless)
	case m.Method == mcp.MethodInitialize, m.Method == mcp.MethodPing, m.Method == mcp.MethodServerDiscover:
		return s.handshake(ctx, p, m, stateless)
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
