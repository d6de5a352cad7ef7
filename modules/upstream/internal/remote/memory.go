package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	// wireCopies are an answer's buffer as it doubles, and the result that is copied out of it.
	wireCopies = 3

	// smallResult is always taken from a pipe. It is counted before it is decoded.
	smallResult = 32 << 10

	// maxDecoded is about what the densest 4 MiB take. Punctuation in a text is counted past it.
	maxDecoded = 224 << 20
)

// ErrWithheld is a call that ran, and whose answer was dropped for want of memory. The
// Answer beside it has only IsError.
var ErrWithheld = errors.New("the gateway had no memory for the answer")

var errDropped = &tool.Error{Class: tool.ClassUnavailable, Message: "large requests are using the gateway's memory, so the server's answer was dropped, " +
	"and nothing was changed: try again when your other requests have ended, and send fewer large ones at once"}

// decodedBytes estimates what a result takes once it is decoded, searched and encoded
// again. It counts punctuation in texts too, as one may hold JSON that is read as well.
func decodedBytes(result []byte) int {
	count := func(mark byte) int { return bytes.Count(result, []byte{mark}) }
	return min(maxDecoded, 5*len(result)+48*(count(',')+count('[')+count('{'))+336*min(count('{'), count(':')))
}

// A meter counts the answers to one request, or to one listing, against the caller's memory.
type meter struct {
	memory tool.Memory

	// writes is for a call that can't be refused once it is sent.
	writes bool

	// The transports read on goroutines of their own.
	mu       sync.Mutex
	reserved int
	refusal  error
	dropped  bool
}

type meterKey struct{}

func withMeter(ctx context.Context, writes bool) (context.Context, *meter) {
	m := &meter{memory: tool.MemoryOf(ctx), writes: writes}
	return context.WithValue(ctx, meterKey{}, m), m
}

// meterOf counts nothing for a handshake.
func meterOf(ctx context.Context) *meter {
	if m, ok := ctx.Value(meterKey{}).(*meter); ok {
		return m
	}
	return &meter{memory: tool.MemoryOf(context.Background())}
}

func (m *meter) reserve(ctx context.Context, bytes int) (err error) {
	if m.writes {
		err = m.memory.Await(ctx, bytes)
	} else {
		err = m.memory.Reserve(ctx, bytes)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil {
		m.reserved += bytes
	} else if ctx.Err() == nil {
		m.refusal = err
	}
	return err
}

// keep is for a result from a pipe, which can't wait: other callers' answers are behind it.
// Without room, only its verdict is kept.
func (m *meter) keep(result []byte) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.dropped = len(result) > smallResult && !m.memory.TryReserve(len(result)); m.dropped {
		return verdictOf(result)
	} else if len(result) > smallResult {
		m.reserved += len(result)
	}
	return result
}

func (m *meter) hasDropped() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.dropped
}

// verdictOf keeps of a result what says how the call ended. It is nil for one that is not MCP.
func verdictOf(result []byte) []byte {
	var verdict *struct {
		IsError    bool   `json:"isError"`
		ResultType string `json:"resultType,omitempty"`
	}
	if json.Unmarshal(result, &verdict) != nil {
		return nil
	}
	short, _ := json.Marshal(verdict) // it has only text and a truth value
	return short
}

// whyUnread is the error of a request that changes nothing, and whose answer found no room.
func (m *meter) whyUnread(ctx context.Context) error {
	if refusal := m.refused(); refusal != nil {
		return refusal
	} else if ctx.Err() != nil {
		return explain(ctx, ctx.Err(), 0)
	}
	return errDropped
}

// refused is the gateway's refusal, which the library's errors don't keep.
func (m *meter) refused() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.refusal
}

func (m *meter) release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.memory.Release(m.reserved)
	m.reserved = 0
}

// A meteredBody leaves the rest of an answer with the server while there is no room for it.
type meteredBody struct {
	io.ReadCloser
	ctx   context.Context
	meter *meter
}

func (b meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if refusal := b.meter.reserve(b.ctx, wireCopies*n); refusal != nil {
		return 0, refusal
	}
	return n, err
}
