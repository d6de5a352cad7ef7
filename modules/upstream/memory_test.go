package upstream

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

var errFull = &tool.Error{Class: tool.ClassUnavailable, Message: "no memory"}

// A tightMemory refuses past its room. awaitRoom is what waiting would have freed.
type tightMemory struct {
	tool.Memory
	room, awaitRoom int64
	held            atomic.Int64
}

func (m *tightMemory) take(bytes int, room int64) error {
	if m.held.Add(int64(bytes)) > room {
		m.Release(bytes)
		return errFull
	}
	return nil
}

func (m *tightMemory) Release(bytes int)                          { m.held.Add(-int64(bytes)) }
func (m *tightMemory) Reserve(_ context.Context, bytes int) error { return m.take(bytes, m.room) }
func (m *tightMemory) Await(_ context.Context, bytes int) error   { return m.take(bytes, m.awaitRoom) }

func TestOnlyAReadIsRefusedForWantOfMemory(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		r, text := newRig(t, &mcp.StreamableHTTPOptions{JSONResponse: asJSON}), strings.Repeat("x", 50_000)
		call := func(name string, room, awaitRoom int64) (string, error) {
			step, err := r.find(name).Prepare(t.Context(), tool.Call{Args: map[string]any{"text": text}})
			r.must(err)
			result, err := step.Run(tool.WithMemory(t.Context(), &tightMemory{room: room, awaitRoom: awaitRoom}), tool.Scope{})
			return string(result.JSON), err
		}
		const noListing, noAnswer, noDecoding, plenty = 10, 100_000, 500_000, 10_000_000
		for _, room := range []int64{noListing, noAnswer, noDecoding} {
			if _, err := call("get", room, plenty); !errors.Is(err, errFull) {
				t.Errorf("a read with %d bytes: %v", room, err)
			}
		}
		sent := r.calls.Load()
		if _, err := call("put", noListing, plenty); !errors.Is(err, errFull) || r.calls.Load() != sent {
			t.Errorf("a write with no room to start: %v", err)
		}
		if answer, err := call("put", noAnswer, plenty); err != nil || !strings.Contains(answer, text) {
			t.Errorf("a write that waited: %.100s, %v", answer, err)
		}
		if answer, err := call("put", noAnswer, noDecoding); err != nil || !strings.Contains(answer, "The call ran, so do not repeat it") {
			t.Errorf("a write that waited in vain: %.100s, %v", answer, err)
		}
	}
}
