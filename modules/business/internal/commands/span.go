package commands

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// traceRuns gives a traced call of t one OpenTelemetry span for all of its work in the store.
func traceRuns(t *tool.Tool, dialect store.Dialect, command, model string) {
	system := semconv.DBSystemNameSQLite
	if dialect == store.Postgres {
		system = semconv.DBSystemNamePostgreSQL
	}
	prepare := t.Prepare
	t.Prepare = func(ctx context.Context, call tool.Call) (tool.Step, error) {
		step, err := prepare(ctx, call)
		if parent := trace.SpanFromContext(ctx); parent.IsRecording() && step.Run != nil {
			run, tracer := step.Run, parent.TracerProvider().Tracer("gatehouse/business")
			step.Run = func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
				ctx, span := tracer.Start(ctx, command+" "+model, trace.WithSpanKind(trace.SpanKindClient),
					trace.WithAttributes(system, semconv.DBOperationName(command), semconv.DBCollectionName(model)))
				result, err := run(ctx, scope)
				endSpan(span, err)
				return result, err
			}
		}
		return step, err
	}
}

// endSpan leaves out the error's text, which may quote a record.
func endSpan(span trace.Span, err error) {
	if _, held := errors.AsType[*tool.Hold](err); err != nil && !held {
		kind := semconv.ErrorTypeOther
		if known, ok := errors.AsType[*tool.Error](err); ok {
			kind = semconv.ErrorTypeKey.String(known.Class)
		}
		span.SetAttributes(kind)
		span.SetStatus(codes.Error, "")
	}
	span.End()
}
