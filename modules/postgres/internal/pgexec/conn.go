package pgexec

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	readBufferSize = 32 << 10

	// smallWrite fits any socket's buffer, so writing it can't block.
	smallWrite = 8 << 10

	// cancelGrace is how long Postgres gets to act on a cancel request.
	cancelGrace = 2 * time.Second

	// queuedCancels is how many cancel requests go unheeded before a statement
	// counts as waiting in a pooler's queue, where they don't reach it.
	queuedCancels = 3

	// maxQueuedBytes fits PgBouncer's default pkt_buf. Only with all of an exchange
	// in that buffer does it see that the client has left before it runs it.
	maxQueuedBytes = 4000

	// answerGrace is how long after the statement timeout a silent server
	// counts as gone.
	answerGrace = 10 * time.Second
)

// A conn speaks the extended query protocol on a connection that pgx opened.
// Behind a transaction pooler, it uses only unnamed statements.
type conn struct {
	pg  *pgconn.PgConn
	in  *bufio.Reader
	out []byte

	// queued counts the statements of the next exchange, and queueErr is the
	// first message of it that could not be encoded.
	queued   int
	queueErr error

	// outcome is that of the check queued last.
	outcome *outcome
	plans   map[string]string

	// cancelled is the Err of the context of the call that has the connection.
	cancelled func() error
	// mayBeQueued says that a pooler may not yet have given the exchange under way a
	// backend. Such an exchange opens a transaction, and never carries a write.
	mayBeQueued atomic.Bool

	session       Session
	placement     placement
	inTransaction bool
	answered      bool // since the connection left the pool
	broken        bool
}

func adopt(ctx context.Context, pg *pgconn.PgConn, start placement) (*conn, error) {
	const key = "pgexec"
	if c, ok := pg.CustomData()[key].(*conn); ok {
		return c, nil
	}
	if err := pg.SyncConn(ctx); err != nil {
		return nil, err
	}
	c := &conn{pg: pg, in: bufio.NewReaderSize(pg.Conn(), readBufferSize), placement: start}
	pg.CustomData()[key] = c
	return c, nil
}

// close makes the pool drop the connection.
func (c *conn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
	defer cancel()
	_ = c.pg.Close(ctx) // it is closed either way
}

// send takes what a message's Encode made of c.out. As an interface, the message would be allocated.
func (c *conn) send(out []byte, err error) {
	if err != nil {
		c.queueErr = err
		return
	}
	c.out = out
}

// queue adds a statement whose rows don't matter.
func (c *conn) queue(sql string, params ...[]byte) {
	c.send((&pgproto3.Parse{Query: sql}).Encode(c.out))
	c.send((&pgproto3.Bind{Parameters: params}).Encode(c.out))
	c.send((&pgproto3.Execute{}).Encode(c.out))
	c.queued++
}

// queueInto adds the one statement of an exchange whose result r receives.
// Execute carries no row limit, which would rule out a parallel plan.
func (c *conn) queueInto(r *reply, sql string, params ...[]byte) {
	c.send((&pgproto3.Parse{Query: sql}).Encode(c.out))
	c.queueParsed(r, "", params)
}

// queueDescription adds a statement that is not run. r receives the types of its parameters.
func (c *conn) queueDescription(r *reply, sql string) {
	r.index = c.queued
	c.send((&pgproto3.Parse{Query: sql}).Encode(c.out))
	c.send((&pgproto3.Describe{ObjectType: 'S'}).Encode(c.out))
}

// unqueue drops what was queued and not sent.
func (c *conn) unqueue() {
	if len(c.out) > 0 {
		c.out, c.queued, c.queueErr = c.out[:0], 0, nil
		c.forgetPlans()
	}
}

func (c *conn) queueParsed(r *reply, name string, params [][]byte) {
	r.index = c.queued
	c.send((&pgproto3.Bind{PreparedStatement: name, Parameters: params}).Encode(c.out))
	c.send((&pgproto3.Describe{ObjectType: 'P'}).Encode(c.out))
	c.send((&pgproto3.Execute{}).Encode(c.out))
	c.queued++
}

// exchange sends what is queued and reads every answer: one round trip. After
// a *ServerError, Postgres has skipped the rest of the queue. For a call that
// was cancelled it sends nothing, so no statement starts and no write commits.
func (c *conn) exchange(r *reply) error {
	c.send((&pgproto3.Sync{}).Encode(c.out))
	out, err := c.out, c.queueErr
	c.out, c.queued, c.queueErr = c.out[:0], 0, nil
	if err != nil {
		c.forgetPlans()
		return fmt.Errorf("encode the statement: %w", err)
	}
	if err := c.cancelled(); err != nil {
		c.forgetPlans()
		return err
	}
	c.mayBeQueued.Store(c.placement != inSession && !c.inTransaction)
	var deadline time.Time
	if timeout := c.session.Settings.StatementTimeout; timeout > 0 {
		deadline = time.Now().Add(timeout + answerGrace)
	}
	socket := c.pg.Conn()
	if err := socket.SetDeadline(deadline); err != nil {
		return c.lost(err)
	}
	if len(out) > smallWrite {
		// The server may itself be blocked, sending notices that nobody reads yet.
		c.out = nil
		go func() { _, _ = socket.Write(out) }() // a failure also ends the reading
	} else if _, err := socket.Write(out); err != nil {
		return c.lost(err)
	}
	return c.receive(r)
}

func (c *conn) receive(r *reply) error {
	var failure error
	// These are about the statement that Postgres is at.
	var parsed, bound bool
	for completed := 0; ; {
		kind, size, err := c.header()
		if err != nil {
			return c.lost(err)
		}
		wanted := r != nil && r.index == completed
		if wanted && (kind == 'D' || kind == 'T' || kind == 't') {
			if err := r.read(c.in, kind, size); errors.Is(err, errEnough) {
				c.abandon()
				return nil
			} else if err != nil {
				return c.lost(err)
			}
			continue
		}
		body, err := c.in.Peek(min(size, readBufferSize))
		if err != nil {
			return c.lost(err)
		}
		switch kind {
		case '1': // ParseComplete
			c.answered, parsed = true, true
		case '2': // BindComplete
			c.answered, bound = true, true
		case 'C': // CommandComplete
			parsed, bound = false, false
			c.completed(completed, body)
			if completed++; wanted && size > 0 {
				r.tag = pgconn.NewCommandTag(string(body[:len(body)-1]))
			}
		case 'E': // ErrorResponse
			e := parseServerError(body)
			if e.Parsing, e.Running = !parsed && !bound, bound; !wanted {
				e.Position = 0
			}
			if failure = e; e.EndsLongTransaction() && e.fatal {
				c.broken = true
				return e
			} else if e.fatal {
				return c.lost(e)
			}
			c.outcome = nil
			c.forgetPlans()
		case 'Z': // ReadyForQuery
			c.inTransaction = string(body) != "I"
		}
		if _, err := c.in.Discard(size); err != nil {
			return c.lost(err)
		}
		if kind == 'Z' {
			return failure
		}
	}
}

func (c *conn) header() (kind byte, size int, err error) {
	header, err := c.in.Peek(5)
	if err != nil {
		return 0, 0, err
	}
	kind, size = header[0], int(binary.BigEndian.Uint32(header[1:]))-4
	if size < 0 {
		return 0, 0, errProtocol
	}
	_, err = c.in.Discard(len(header))
	return kind, size, err
}

func (c *conn) lost(cause error) error {
	c.broken = true
	if errors.Is(cause, io.EOF) {
		cause = errors.New("the server closed the connection")
	}
	return &ConnectionError{Cause: cause}
}

// abandon stops a read whose remaining rows nobody wants.
func (c *conn) abandon() {
	ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
	defer cancel()
	_ = c.pg.CancelRequest(ctx) // failing that, the statement ends when it next sends
	c.broken = true
}

// watch cancels the running statement in Postgres when ctx ends.
func (c *conn) watch(ctx context.Context) (unwatch func() (cancelled bool)) {
	c.cancelled = ctx.Err
	finished, interrupted := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		c.interrupt(finished)
	})
	return func() bool {
		if stop() {
			return false
		}
		close(finished)
		<-interrupted
		return true
	}
}

// interrupt repeats its request, as Postgres ignores one that arrives before
// the statement has started. A pooler drops a waiting statement only when its
// client leaves.
func (c *conn) interrupt(finished <-chan struct{}) {
	ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
	defer cancel()
	for sent := 1; ; sent++ {
		_ = c.pg.CancelRequest(ctx) // tried again below
		if sent >= queuedCancels && c.mayBeQueued.Load() {
			// This follows a request at once: a statement that started in between would run on.
			cancel()
		}
		select {
		case <-finished:
			return
		case <-ctx.Done():
			_ = c.pg.Conn().Close() // only to end the reading
			return
		case <-time.After(cancelGrace / 20):
		}
	}
}
