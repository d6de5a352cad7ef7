package store

import (
	"context"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

// traceCommit gives the transaction's audit rows the trace of the span in ctx, and
// returns a span for their commit, or nil. A trace that a request only names, with
// no span of this process in it, doesn't count.
func (t *Tx) traceCommit(ctx context.Context) trace.Span {
	if len(t.events) == 0 || t.store.lacksTraceID {
		return nil
	}
	parent := trace.SpanFromContext(ctx)
	if of := parent.SpanContext(); !of.IsValid() || of.IsRemote() {
		return nil
	}
	id := parent.SpanContext().TraceID().String()
	for _, e := range t.events {
		e.TraceID = id
	}
	_, span := parent.TracerProvider().Tracer("gatehouse").Start(ctx, "audit commit")
	return span
}

func endCommit(span trace.Span, err error) {
	if err != nil {
		span.SetAttributes(semconv.ErrorTypeOther)
		span.SetStatus(codes.Error, "")
	}
	span.End()
}
