package remote

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
)

func TestACallsSpanIsTheServersParent(t *testing.T) {
	if traceparent, _ := traceCall(t.Context(), "search", "2025-11-25"); traceparent != "" {
		t.Errorf("a call without a trace sends %q", traceparent)
	}
	for _, c := range []struct {
		answer    Answer
		err       error
		errorType string
	}{
		{Answer{Content: []any{"secret"}}, nil, ""},
		{Answer{Content: []any{"secret"}, IsError: true}, nil, "tool_error"},
		{Answer{}, errors.New("secret"), "_OTHER"},
	} {
		spans := tracetest.NewSpanRecorder()
		ctx, call := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("test").Start(t.Context(), "call")
		traceparent, end := traceCall(ctx, "search", "2025-11-25")
		end(c.answer, c.err)

		span := spans.Ended()[0]
		if span.Name() != "tools/call search" || span.SpanKind() != trace.SpanKindClient || span.Parent().SpanID() != call.SpanContext().SpanID() {
			t.Errorf("got the %v span %q beneath %v", span.SpanKind(), span.Name(), span.Parent().SpanID())
		}
		if want := fmt.Sprintf("00-%s-%s-", call.SpanContext().TraceID(), span.SpanContext().SpanID()); !strings.HasPrefix(traceparent, want) {
			t.Errorf("got %q, want %q", traceparent, want)
		}
		var errorType string
		for _, a := range span.Attributes() {
			if a.Key == "error.type" {
				errorType = a.Value.AsString()
			}
		}
		if errorType != c.errorType || span.Status().Description != "" || len(span.Events()) > 0 {
			t.Errorf("got %q, %+v and %v; want only %q", errorType, span.Status(), span.Events(), c.errorType)
		}
	}
}
