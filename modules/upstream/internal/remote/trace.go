package remote

import (
	"context"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

// traceCall starts the client span of a tools/call beneath the span in ctx. It returns
// the traceparent for the request's _meta, which is empty if the call has no trace.
// The span holds no argument, and nothing that the server said.
func traceCall(ctx context.Context, tool, revision string) (traceparent string, end func(Answer, error)) {
	parent := trace.SpanFromContext(ctx)
	if !parent.SpanContext().IsValid() {
		return "", func(Answer, error) {}
	}
	ctx, span := parent.TracerProvider().Tracer("gatehouse/upstream").Start(ctx, "tools/call "+tool, trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(semconv.McpMethodNameToolsCall, semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(tool), semconv.McpProtocolVersion(revision)))
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"], func(answer Answer, err error) {
		if err != nil {
			span.SetAttributes(semconv.ErrorTypeOther)
			span.SetStatus(codes.Error, "")
		} else if answer.IsError {
			span.SetAttributes(semconv.ErrorTypeKey.String("tool_error"))
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}
