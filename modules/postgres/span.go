package postgres

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
)

// A statementSpan is the OpenTelemetry span of a read or a transaction, with the wait for
// its connection. It has no SQL and no error's text. The zero one does nothing.
type statementSpan struct{ span trace.Span }

// startSpan returns the zero span unless the call is traced.
func startSpan(ctx context.Context, pool *pgexec.Pool) statementSpan {
	parent := trace.SpanFromContext(ctx)
	if !parent.IsRecording() {
		return statementSpan{}
	}
	to := pool.Target()
	_, span := parent.TracerProvider().Tracer("gatehouse/postgres").Start(ctx, "postgresql", trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(semconv.DBSystemNamePostgreSQL, semconv.DBNamespace(to.Database), semconv.ServerAddress(to.Host), semconv.ServerPort(to.Port)))
	return statementSpan{span}
}

func (s statementSpan) endRead(st *statement, returned int64, err error) {
	if s.span == nil {
		return
	}
	if s.describe(st, err); err == nil {
		s.span.SetAttributes(semconv.DBResponseReturnedRows(int(returned)))
	}
	s.end(err)
}

func (s statementSpan) endChangeSet(statements []statement, err error) {
	if s.span == nil {
		return
	}
	if len(statements) == 1 {
		s.describe(&statements[0], err)
	} else {
		s.span.SetName("BATCH")
		s.span.SetAttributes(semconv.DBOperationName("BATCH"), semconv.DBOperationBatchSize(len(statements)))
	}
	s.end(err)
}

// describe names a table only once Postgres has found it. Until then the name is the caller's text.
func (s statementSpan) describe(st *statement, err error) {
	summary := st.StatementType
	if err == nil && len(st.Tables) == 1 && !st.ChangesSchema {
		summary += " " + st.Tables[0]
		s.span.SetAttributes(semconv.DBCollectionName(st.Tables[0]))
	}
	s.span.SetName(summary)
	s.span.SetAttributes(semconv.DBOperationName(st.StatementType), semconv.DBQuerySummary(summary))
}

func (s statementSpan) end(err error) {
	if s.span == nil {
		return
	}
	if _, held := errors.AsType[*tool.Hold](err); err != nil && !held {
		kind := semconv.ErrorTypeOther
		// A function chooses the code that it raises, and could put data there.
		if e, ok := errors.AsType[*pgexec.ServerError](err); ok && !e.Raised {
			kind = semconv.ErrorTypeKey.String(e.SQLState)
			s.span.SetAttributes(semconv.DBResponseStatusCode(e.SQLState))
		}
		s.span.SetAttributes(kind)
		s.span.SetStatus(codes.Error, "")
	}
	s.span.End()
}
