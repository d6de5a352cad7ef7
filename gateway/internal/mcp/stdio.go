package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
)

// maxStdioCalls bounds the calls that run at once. More wait in the pipe.
const maxStdioCalls = 32

// A stdioConn is its own session.
type stdioConn struct {
	*Server
	from   sender
	memory *memory.Budget

	calls sync.WaitGroup
	slots chan struct{}

	writing sync.Mutex
	out     io.Writer
	abort   context.CancelCauseFunc
}

// ServeStdio answers lines of JSON-RPC until in or ctx ends. After the end of
// in it lets running calls finish, so that piped requests get their answers.
func (s *Server) ServeStdio(ctx context.Context, auth access.Auth, credential string, budget *memory.Budget, in io.Reader, out io.Writer) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	conn := &stdioConn{
		Server: s, from: sender{auth: auth, credential: credential}, memory: budget,
		slots: make(chan struct{}, maxStdioCalls), out: out, abort: abort,
	}

	// A read can't be interrupted, so it has a goroutine that may outlive us.
	lines := make(chan []byte)
	go func() {
		defer close(lines)
		if err := readLines(ctx, in, lines); err != nil {
			abort(fmt.Errorf("read a request: %w", err))
		}
	}()
	for open := true; open; {
		var line []byte
		select {
		case line, open = <-lines:
			conn.receive(ctx, line)
		case <-ctx.Done():
			open = false
		}
	}
	conn.calls.Wait()
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// readLines cuts a line just past the limit, and skips the rest of it.
func readLines(ctx context.Context, in io.Reader, lines chan<- []byte) error {
	reader := bufio.NewReader(in)
	var line []byte
	for {
		part, more, err := reader.ReadLine()
		if errors.Is(err, io.EOF) && line == nil {
			return nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(line) <= middleware.MaxBody {
			line = append(line, part...)
		}
		if !more {
			select {
			case lines <- line:
				line = nil
			case <-ctx.Done():
				return nil
			}
		}
	}
}

func (conn *stdioConn) receive(ctx context.Context, line []byte) {
	if len(line) > middleware.MaxBody {
		conn.send(errorReply(0, &rpcError{Code: mcp.INVALID_REQUEST, Message: "the message is over the limit of 1 MiB"}))
		return
	}
	if len(bytes.TrimSpace(line)) == 0 {
		return
	}
	from := conn.from
	if isBatch(line) {
		items, e := splitBatch(line, from.protocol)
		if e != nil {
			conn.send(errorReply(0, e))
			return
		}
		conn.inBackground(func() {
			conn.answerCounted(ctx, &message{raw: line}, func(ctx context.Context) (reply, error) { return conn.handleBatch(ctx, from, items) })
		})
		return
	}

	m, e := parse(line)
	switch {
	case e != nil:
		conn.send(errorReply(0, e))
	case m.Method == mcp.MethodToolsCall:
		// The call is known before the next line is read, which may cancel it.
		callCtx, done := conn.running.start(ctx, from.callKey(m.ID), conn.Store.Now())
		conn.inBackground(func() {
			defer done()
			conn.answerCounted(callCtx, m, func(ctx context.Context) (reply, error) { return conn.handle(ctx, from, m) })
		})
	default:
		r, err := conn.handle(ctx, from, m)
		if r.opened != nil {
			conn.from.protocol, conn.from.client = r.opened.Protocol, implementation{Name: r.opened.ClientName, Version: r.opened.ClientVersion}
		}
		if m.isRequest() {
			conn.answer(m, r, err)
		}
	}
}

func (conn *stdioConn) inBackground(work func()) {
	conn.slots <- struct{}{}
	conn.calls.Go(func() {
		defer func() { <-conn.slots }()
		work()
	})
}

// answerCounted holds the request's memory until its answer is written.
func (conn *stdioConn) answerCounted(ctx context.Context, m *message, handle func(context.Context) (reply, error)) {
	var r reply
	ctx, claim, err := conn.memory.Open(ctx, conn.from.credential)
	defer claim.Close()
	if err == nil {
		err = claim.Reserve(ctx, middleware.BodyCopies*len(m.raw))
	}
	if err == nil {
		r, err = handle(ctx)
	}
	claim.Sending(r.held())
	conn.answer(m, r, err)
}

func (conn *stdioConn) answer(m *message, r reply, err error) {
	if err != nil {
		conn.Dispatcher.Log.Warn("a request was refused", "error", err)
		r = errorReply(0, asRPCError(m.ID, err))
	}
	conn.send(r)
}

func (conn *stdioConn) send(r reply) {
	if r.body == nil {
		return
	}
	conn.writing.Lock()
	defer conn.writing.Unlock()
	if err := r.write(conn.out, "\n"); err != nil {
		conn.abort(fmt.Errorf("write an answer: %w", err))
	}
}
