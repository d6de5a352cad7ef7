package remote

import (
	"errors"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A fullMemory has room only for those who wait.
type fullMemory struct{ tool.Memory }

func (fullMemory) TryReserve(int) bool { return false }

func TestAnAnswerOnAPipeIsDroppedWithoutRoomAndHoldsUpNoOther(t *testing.T) {
	r := newProgramRig(t, "sdk")
	c, long := r.open(), map[string]any{"text": strings.Repeat("x", 100_000)}
	ctx := tool.WithMemory(t.Context(), fullMemory{tool.MemoryOf(t.Context())})
	if _, err := c.Call(ctx, "echo", nil, long); !errors.Is(err, errDropped) {
		t.Errorf("a read: %v", err)
	}
	if answer, err := c.Write(ctx, "echo", nil, long); !errors.Is(err, ErrWithheld) || answer.IsError || answer.Content != nil {
		t.Errorf("a write: %v", err)
	}
	if outcome := <-begin(ctx, c, "echo", map[string]any{"a": 1}); outcome.text != `{"a":1}` {
		t.Errorf("a small answer: %+v", outcome)
	}
}
