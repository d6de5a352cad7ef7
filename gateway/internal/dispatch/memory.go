package dispatch

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// spanBytes is what masking one value takes.
const spanBytes = 512

// answerBytes is for a result and its masked copy. The console also decodes it, and
// makes a page of that.
func (r Request) answerBytes(result []byte) int {
	if r.Auth.Transport == access.Console {
		return 4 * len(result)
	}
	return 2 * len(result)
}

// withRoomForAnswer has a read wait, once it has run, for the memory that masking and
// encoding its result take. It is not for a write or an approved plan, which can't be
// refused then: their answers are only counted.
func (c *call) withRoomForAnswer(run func(context.Context, tool.Scope) (tool.Result, error)) func(context.Context, tool.Scope) (tool.Result, error) {
	return func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		claim := memory.Of(ctx)
		before := claim.Held()
		result, err := run(ctx, scope)
		if err != nil || scope.Approval != nil {
			return result, err
		}
		// The result exists already. What else the provider reserved is now free for its copies.
		needed := c.answerBytes(result.JSON) + spanBytes*len(result.Personal)
		kept := max(len(result.JSON), min(needed, claim.Held()-before))
		claim.Settle(before + kept)
		if err := claim.Reserve(ctx, needed-kept); err != nil {
			return tool.Result{}, err
		}
		return result, nil
	}
}

// A countedVault counts what tokens stand for, as a short one can stand for a long text.
type countedVault struct{ *vault.Vault }

// Restore implements tool.Vault. It doesn't hold the long text while it waits.
func (v countedVault) Restore(ctx context.Context, text string) (string, []tool.Token, error) {
	const copies = 4 // as for the arguments themselves
	restored, tokens, err := v.Vault.Restore(ctx, text)
	if err != nil || len(restored) <= len(text) {
		return restored, tokens, err
	}
	claim, bytes := memory.Of(ctx), copies*(len(restored)-len(text))
	if claim.TryReserve(bytes) {
		return restored, tokens, nil
	}
	if err := claim.Reserve(ctx, bytes); err != nil {
		return "", nil, err
	}
	return v.Restored().Restore(ctx, text)
}
