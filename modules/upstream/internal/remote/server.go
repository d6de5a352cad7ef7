// Package remote talks to one MCP server, over Streamable HTTP or stdio, and says
// of each failure whether the server may have acted.
package remote

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// A Server connects when it is first used. It is safe for concurrent use.
type Server interface {
	// Open returns a session, and the tools that it offers at this moment. Listing
	// them also finds a session that has ended, before a call depends on it.
	// The text of an error follows "the server", unless it is the gateway's refusal for
	// memory, which is a *tool.Error.
	Open(ctx context.Context) (*Session, map[string]Definition, error)

	// Retire lets running calls finish, and then ends the session.
	Retire()

	// Close is Retire, and waits. No call may start beside it.
	Close()
}

// A link carries the messages of one session.
type link interface {
	transport.Interface

	// request is SendRequest, with its failure explained. status is that of HTTP, if any.
	request(context.Context, transport.JSONRPCRequest) (response *transport.JSONRPCResponse, status int, failure *Failure)

	// outlivesRequest says that giving up on a request doesn't stop it, so that the
	// server has to be told. modern is for 2026-07-28 and later.
	outlivesRequest(modern bool) bool

	secrets() Secrets
}

// A Session is shared by calls, and ends only after the last has released it.
type Session struct {
	link     link
	revision string
	ids      atomic.Int64
	users    sync.WaitGroup
}

// Release must follow each Open that succeeded.
func (c *Session) Release() { c.users.Done() }

func (c *Session) nextID() string { return fmt.Sprint("gatehouse-", c.ids.Add(1)) }

func identity() mcp.Implementation { return mcp.Implementation{Name: "gatehouse", Version: "1"} }

// handshake agrees on a revision. answered says whether the server has said anything so far.
func handshake(ctx context.Context, l link, answered func() bool) (*Session, error) {
	c := &Session{link: l}
	library := client.NewClient(l, client.WithRequestIDGenerator(c.nextID))
	hello := mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: identity()}}
	err := library.Start(ctx)
	if err == nil {
		_, err = library.Initialize(ctx, hello)
	}
	if err != nil && answered() {
		// The library gives up on a server that knows server/discover and offers
		// only the session revisions there, as the official Go SDK's does.
		hello.Params.ProtocolVersion = mcp.LATEST_LEGACY_PROTOCOL_VERSION
		_, err = library.Initialize(ctx, hello)
	}
	c.revision = library.ProtocolVersion()
	return c, err
}
