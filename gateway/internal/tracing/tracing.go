// Package tracing makes the OpenTelemetry spans of a call. Providers and the store
// add theirs beneath the span that they find in their context.
//
// A span holds only the gateway's own words and the names of installed tools. Nothing
// here takes an error's text, as that may quote arguments or rows.
//
// With tracing off every Call and Child is the zero one, whose methods do and allocate nothing.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
)

const scopeName = "gatehouse"

// The attributes that no convention has.
const (
	transportKey = attribute.Key("gatehouse.transport")
	providerKey  = attribute.Key("gatehouse.provider")
	outcomeKey   = attribute.Key("gatehouse.outcome")
	decisionKey  = attribute.Key("gatehouse.decision")
	ruleKey      = attribute.Key("gatehouse.rule")
	planKey      = attribute.Key("gatehouse.plan.id")
	auditIDKey   = attribute.Key("gatehouse.audit.id")
	queryIDKey   = attribute.Key("gatehouse.audit.query_id")
)

// An Operation starts the name of a call's span.
type Operation string

// The operations. A ToolCall over MCP is named tools/call.
const (
	ToolCall Operation = "execute_tool"
	Approve  Operation = "approve"
	Reject   Operation = "reject"
	Trial    Operation = "trial"
	Undo     Operation = "undo"
)

// A Tracer starts the spans of calls. A nil one is off.
type Tracer struct{ tracer trace.Tracer }

// New returns nil for a nil provider.
func New(provider trace.TracerProvider) *Tracer {
	if provider == nil {
		return nil
	}
	return &Tracer{provider.Tracer(scopeName, trace.WithSchemaURL(semconv.SchemaURL))}
}

// Start continues the trace in ctx, if there is one.
func (t *Tracer) Start(ctx context.Context, op Operation, transport access.Transport) (context.Context, Call) {
	if t == nil {
		return ctx, Call{}
	}
	c := &call{tracer: t.tracer, name: string(op)}
	attributes := []attribute.KeyValue{transportKey.String(transportName(transport))}
	if op == ToolCall {
		attributes = append(attributes, semconv.GenAIOperationNameExecuteTool)
	}
	var links []trace.Link
	if request, ok := ctx.Value(mcpKey{}).(MCPRequest); ok {
		c.name, c.overMCP = toolsCall, true
		attributes = append(attributes, request.attributes(transport)...)
		ctx, links = request.parent(ctx)
	}
	ctx, c.span = t.tracer.Start(ctx, c.name, trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attributes...), trace.WithLinks(links...))
	if id := c.span.SpanContext().TraceID(); id.IsValid() {
		c.traceID = id.String()
	}
	return ctx, Call{c}
}

func transportName(t access.Transport) string {
	switch t {
	case access.MCP:
		return "mcp"
	case access.Stdio:
		return "stdio"
	case access.API:
		return "rest"
	case access.Console:
		return "console"
	default:
		return "operator"
	}
}

func end(span trace.Span, errorType string) {
	if errorType != "" {
		span.SetAttributes(semconv.ErrorTypeKey.String(errorType))
		span.SetStatus(codes.Error, "")
	}
	span.End()
}
