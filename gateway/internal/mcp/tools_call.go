package mcp

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/gatehouse/gatehouse/gateway/internal/blocks"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/tool/jsonstring"
)

var errUnknownTool = errors.New("unknown tool")

// A toolCall goes with the context to the tool's handler.
type toolCall struct {
	request dispatch.Request

	// blocks is that of the dispatcher's Response.
	blocks string
}

type toolCallKey struct{}

// callTool takes the caller's view from the cache, which may be stale. That is
// safe because the dispatcher has the last word on every name: it confirms the
// view as it records its decision.
func (s *Server) callTool(ctx context.Context, from sender, m *message, stateless bool) (reply, error) {
	p, err := s.Authority.Provisional(ctx, from.auth)
	if err != nil {
		return reply{}, err
	}
	library, err := s.views.of(p.View)
	if err != nil {
		return reply{}, err
	}
	if s.Dispatcher.Tracer != nil {
		ctx = withTrace(ctx, from, m)
	}
	call := &toolCall{request: dispatch.Request{
		Auth: from.auth, Tool: m.Params.Name, Args: m.Params.Arguments,
		ClientName: from.client.Name, ClientVersion: from.client.Version,
	}}

	// mcp-go finds the tool, and its handler is called from here. HandleMessage would decode
	// the message four times more, which for only a name costs a tenth of a small call. With
	// the arguments, it would also refuse a number such as 1e999 with no audit row.
	var result *mcp.CallToolResult
	if listed := library.GetTool(m.Params.Name); listed != nil {
		result, err = listed.Handler(context.WithValue(ctx, toolCallKey{}, call), mcp.CallToolRequest{})
	} else {
		// The dispatcher audits the attempt, or finds that the tool is only
		// unlisted, or that the caller got it a moment ago.
		result, err = s.dispatch(ctx, call)
	}
	switch {
	case errors.Is(err, errUnknownTool):
		return errorReply(0, &rpcError{id: m.ID, Code: mcp.INVALID_PARAMS, Message: err.Error()}), nil
	case err != nil:
		return reply{}, err
	default:
		var extra []byte
		if call.blocks != "" {
			extra = encodeBlocks(result.RawStructuredContent, call.blocks, stateless || from.protocol > batchVersion)
		}
		return s.encodeCallResult(m, result, extra, stateless), nil
	}
}

// handleTool is the handler of every tool in mcp-go.
func (s *Server) handleTool(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return s.dispatch(ctx, ctx.Value(toolCallKey{}).(*toolCall))
}

func (s *Server) dispatch(ctx context.Context, call *toolCall) (*mcp.CallToolResult, error) {
	resp, err := s.Dispatcher.Call(ctx, call.request)
	if err == nil && resp.Outcome == dispatch.UnknownTool && resp.JSON == nil {
		err = fmt.Errorf("%w: %.128s%s", errUnknownTool, call.request.Tool, resp.WhyMissing)
	}
	if err != nil {
		return nil, err
	}
	call.blocks = resp.Blocks
	return &mcp.CallToolResult{RawStructuredContent: resp.JSON, IsError: resp.Outcome.IsError()}, nil
}

// encodeBlocks puts a comma before each block. A resource link, which 2025-03-26 lacks,
// is left to the JSON text unless withLinks is set.
func encodeBlocks(answer []byte, pointer string, withLinks bool) (encoded []byte) {
	// What is malformed is in the JSON text too, so the client loses nothing.
	found, _ := blocks.Find(answer, pointer)
	for _, block := range found {
		if withLinks || block.Type != mcp.ContentTypeLink {
			encoded = append(append(encoded, ','), block.JSON...)
		}
	}
	return encoded
}

// encodeCallResult is by hand for speed: it splices the provider's JSON in.
// mcp-go would scan and compact that again at each level of the answer, which
// for 100 KB costs several times as much as the whole call.
func (s *Server) encodeCallResult(m *message, result *mcp.CallToolResult, extraBlocks []byte, stateless bool) reply {
	// The JSON goes in twice, once with its quotes escaped.
	raw := []byte(result.RawStructuredContent)
	room, large := 512, len(raw) > maxSpliced
	if !large {
		room += len(raw)*9/4 + len(extraBlocks)
	}
	b := append(openResponse(s.buffers.get(room), m.ID, "result"), '{')
	if stateless {
		b = append(b, s.statelessMembers...)
	}
	const structured = `],"structuredContent":`
	end := func(b []byte) []byte {
		return append(strconv.AppendBool(append(b, `,"isError":`...), result.IsError), `}}`...)
	}
	if b = append(b, `"content":[{"type":"text","text":`...); large {
		return reply{body: b, rest: []part{
			{data: raw, quoted: true}, {data: []byte("}")}, {data: extraBlocks}, {data: []byte(structured)}, {data: raw}, {data: end(nil)},
		}}
	}
	b = append(append(jsonstring.Append(b, raw), '}'), extraBlocks...)
	return reply{body: end(append(append(b, structured...), raw...))}
}

// statelessMembers start the result of a call under 2026-07-28. mcp-go adds them
// only to a request whose _meta it has decoded.
func statelessMembers(version string) []byte {
	b := []byte(`"resultType":"complete","_meta":{"` + mcp.MetaKeyServerInfo + `":{"name":"` + serverName + `","version":`)
	return append(appendString(b, version), `}},`...)
}
