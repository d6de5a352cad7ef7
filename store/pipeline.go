package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
)

// The names under which each connection has prepared the ends of a transaction.
const (
	beginStatement  = "begin"
	commitStatement = "commit"
)

const rollbackTimeout = 5 * time.Second

// A pipeline has the statements of a transaction on Postgres that wait to travel
// with a later one. Given as a statement's first argument, it is sent ahead of it.
type pipeline struct {
	queued []statement

	// failure is the error of failedQuery, which was queued. Nothing more is sent after it.
	failure     error
	failedQuery string
}

type statement struct {
	query string
	args  []any

	// dest takes the statement's row, if it returns one.
	dest []any
}

func (p *pipeline) add(query string, args ...any) {
	p.queued = append(p.queued, statement{query: query, args: args})
}

func (s statement) read(results pgx.BatchResults) error {
	if s.dest != nil {
		if err := results.QueryRow().Scan(s.dest...); !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		return nil
	}
	tag, err := results.Exec()
	if err == nil && s.query == commitStatement && tag.String() == "ROLLBACK" {
		return pgx.ErrTxCommitRollback
	}
	return err
}

// pipelinedKey marks the context of a transaction whose BEGIN is in a pipeline.
type pipelinedKey struct{}

// A pipelineConnector opens connections that take a pipeline. database/sql has no
// batches, and the rest of the store needs its way of scanning.
type pipelineConnector struct{ driver.Connector }

func (c pipelineConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn := &pipelineConn{connector: c.Connector}
	return conn, conn.connect(ctx)
}

// pgxConn renames the field below, so that it does not hide the method Conn.
type pgxConn = stdlib.Conn

type pipelineConn struct {
	*pgxConn
	connector driver.Connector
}

func (c *pipelineConn) connect(ctx context.Context) error {
	opened, err := c.connector.Connect(ctx)
	if err != nil {
		return err
	}
	conn := opened.(*stdlib.Conn)
	for name, query := range map[string]string{beginStatement: "BEGIN", commitStatement: "COMMIT"} {
		if _, err := conn.Conn().Prepare(ctx, name, query); err != nil {
			return errors.Join(err, conn.Close())
		}
	}
	c.pgxConn = conn
	return nil
}

func (c *pipelineConn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	if ctx.Value(pipelinedKey{}) == nil {
		return c.pgxConn.BeginTx(ctx, opts)
	}
	return pipelinedTx{c}, nil
}

// ExecContext sends only the pipeline if query is empty.
func (c *pipelineConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	p := pipelineIn(args)
	if p == nil {
		return c.pgxConn.ExecContext(ctx, query, args)
	}
	results, err := c.send(ctx, p, query, args[1:])
	if err != nil {
		return nil, err
	} else if query == "" {
		return driver.ResultNoRows, results.Close()
	}
	tag, _ := results.Exec() // Close gives the error again
	return driver.RowsAffected(tag.RowsAffected()), results.Close()
}

func (c *pipelineConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	p := pipelineIn(args)
	if p == nil {
		return c.pgxConn.QueryContext(ctx, query, args)
	}
	results, err := c.send(ctx, p, query, args[1:])
	if err != nil {
		return nil, err
	}
	rows, err := results.Query()
	if err != nil {
		_ = results.Close() // it gives the same error
		return nil, err
	}
	return pipelinedRows{rows, results, c.Conn().TypeMap()}, nil
}

func pipelineIn(args []driver.NamedValue) *pipeline {
	if len(args) == 0 {
		return nil
	}
	p, _ := args[0].Value.(*pipeline)
	return p
}

// send empties the pipeline, and leaves the result of query to be read.
func (c *pipelineConn) send(ctx context.Context, p *pipeline, query string, args []driver.NamedValue) (pgx.BatchResults, error) {
	if p.failure != nil {
		return nil, p.failure
	}
	last := statement{query: query}
	for _, arg := range args {
		last.args = append(last.args, arg.Value)
	}
	results, failedQuery, err := c.sendOnce(ctx, p.queued, last)
	// The server had ended the connection while it was idle, so nothing has run.
	if wasEnded(err) && failedQuery == beginStatement {
		_ = c.Close() // it is gone
		if err = c.connect(ctx); err == nil {
			results, failedQuery, err = c.sendOnce(ctx, p.queued, last)
		}
	}
	p.queued, p.failure, p.failedQuery = nil, err, failedQuery
	return results, err
}

func (c *pipelineConn) sendOnce(ctx context.Context, queued []statement, last statement) (_ pgx.BatchResults, failedQuery string, err error) {
	var batch pgx.Batch
	for _, s := range queued {
		batch.Queue(s.query, s.args...)
	}
	if last.query != "" {
		batch.Queue(last.query, last.args...)
	}
	results := c.Conn().SendBatch(ctx, &batch)
	for _, s := range queued {
		if err := s.read(results); err != nil {
			_ = results.Close() // it gives the same error
			if unprepared, ok := errors.AsType[pgx.ErrPreprocessingBatch](err); ok && !wasEnded(err) {
				return nil, unprepared.SQL(), err
			}
			return nil, s.query, err
		}
	}
	return results, "", nil
}

// A pipelinedTx has its BEGIN and its COMMIT in the pipeline.
type pipelinedTx struct{ conn *pipelineConn }

func (pipelinedTx) Commit() error { return nil }

// Rollback may fail: the pool then closes the connection before any other use.
func (t pipelinedTx) Rollback() error {
	const idle = 'I'
	conn := t.conn.Conn()
	if conn.PgConn().TxStatus() == idle {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), rollbackTimeout)
	defer cancel()
	_, err := conn.Exec(ctx, "ROLLBACK")
	return err
}

type pipelinedRows struct {
	rows    pgx.Rows
	results pgx.BatchResults
	types   *pgtype.Map
}

func (r pipelinedRows) Columns() (names []string) {
	for _, field := range r.rows.FieldDescriptions() {
		names = append(names, field.Name)
	}
	return names
}

func (r pipelinedRows) Next(values []driver.Value) error {
	if !r.rows.Next() {
		if err := r.rows.Err(); err != nil {
			return err
		}
		return io.EOF
	}
	for i, raw := range r.rows.RawValues() {
		var err error
		if values[i], err = r.decode(r.rows.FieldDescriptions()[i], raw); err != nil {
			return err
		}
	}
	return nil
}

// decode gives what pgx's driver would. That asks for arrays and the like as text, which a batch can't.
func (r pipelinedRows) decode(field pgconn.FieldDescription, raw []byte) (driver.Value, error) {
	oid := field.DataTypeOID
	known, ok := r.types.TypeForOID(oid)
	if raw == nil {
		return nil, nil
	} else if !ok {
		return string(raw), nil
	}
	value, err := known.Codec.DecodeDatabaseSQLValue(r.types, oid, field.Format, raw)
	if _, undecoded := value.([]byte); !undecoded || oid == pgtype.ByteaOID || field.Format == pgtype.TextFormatCode {
		return value, err
	}
	decoded, err := known.Codec.DecodeValue(r.types, oid, field.Format, raw)
	if err != nil {
		return nil, err
	}
	text, err := r.types.Encode(oid, pgtype.TextFormatCode, decoded, nil)
	return string(text), err
}

func (r pipelinedRows) Close() error {
	r.rows.Close()
	return r.results.Close()
}
