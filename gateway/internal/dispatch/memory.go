package dispatch

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	// answerCopies are a result and what is made of it: the masked copy, and then MCP's
	// two spellings, or a page.
	answerCopies = 4

	// spanBytes is what masking one value takes.
	spanBytes = 512
)

// withRoomForAnswer has a read wait, once it has run, for the memory that masking and
// encoding its result take. It is not for a write or an approved plan, which can't be
// refused then: their answers are only counted.
func withRoomForAnswer(run func(context.Context, tool.Scope) (tool.Result, error)) func(context.Context, tool.Scope) (tool.Result, error) {
	return func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		claim := memory.Of(ctx)
		before := claim.Held()
		result, err := run(ctx, scope)
		if err != nil || scope.Approval != nil {
			return result, err
		}
		kept := len(result.JSON)
		claim.Settle(before + kept)
		if err := claim.Reserve(ctx, (answerCopies-1)*kept+spanBytes*len(result.Personal)); err != nil {
			return tool.Result{}, err
		}
		return result, nil
	}
}
