package tracing

import (
	"context"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
)

const toolsCall = "tools/call"

// An MCPRequest is what only the MCP transport knows of a call.
type MCPRequest struct {
	// Traceparent is from _meta, and ID is the request's, as JSON. Neither was checked.
	Traceparent, ID string

	// Protocol is one of the revisions that are served.
	Protocol string
}

type mcpKey struct{}

// WithMCP has the call that starts under ctx follow the conventions for MCP.
func WithMCP(ctx context.Context, r MCPRequest) context.Context {
	return context.WithValue(ctx, mcpKey{}, r)
}

func (r MCPRequest) attributes(transport access.Transport) []attribute.KeyValue {
	attributes := []attribute.KeyValue{semconv.McpMethodNameToolsCall}
	if transport == access.Stdio {
		attributes = append(attributes, semconv.NetworkTransportPipe)
	} else {
		attributes = append(attributes, semconv.NetworkTransportTCP, semconv.NetworkProtocolName("http"))
	}
	if r.Protocol != "" {
		attributes = append(attributes, semconv.McpProtocolVersion(r.Protocol))
	}
	// An id that is a string is the caller's text.
	if _, err := strconv.ParseInt(r.ID, 10, 64); err == nil {
		attributes = append(attributes, semconv.JSONRPCRequestID(r.ID))
	}
	return attributes
}

// parent prefers _meta to the HTTP request's trace, which may span several calls, and links to that.
func (r MCPRequest) parent(ctx context.Context) (context.Context, []trace.Link) {
	ofRequest := trace.SpanContextFromContext(ctx)
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": r.Traceparent})
	if !ofRequest.IsValid() || ofRequest.Equal(trace.SpanContextFromContext(ctx)) {
		return ctx, nil
	}
	return ctx, []trace.Link{{SpanContext: ofRequest}}
}
