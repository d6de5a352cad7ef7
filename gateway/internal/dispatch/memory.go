package dispatch

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/arguments"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	// spanBytes is what masking one value takes.
	spanBytes = 512

	// advanceBytes is reserved for an answer that can't be refused, before its call is sent.
	// So a credential's share bounds how many are under way, and none starts while
	// earlier answers fill it.
	advanceBytes = 256 << 10

	// smallArguments are not worth a second count.
	smallArguments = 32 << 10
)

var errNoRoom = &tool.Error{Class: tool.ClassStale, Message: "the answer had to wait for the gateway's memory, and nothing was changed: try again"}

// reserved is what a call's claim holds for its arguments, and for an answer that is yet to come.
type reserved struct{ arguments, answer int }

func (c *call) reserveArguments(ctx context.Context) error {
	return reserveUpTo(ctx, &c.reserved.arguments, arguments.Cost(c.Args))
}

// settleArguments gives back what only checking them took, as the step may run for long.
// A denial may still have the validator's errors, and ends soon.
func (c *call) settleArguments(ctx context.Context) {
	if c.reserved.arguments > smallArguments && c.step.Denial == nil {
		kept := min(c.reserved.arguments, arguments.Kept(c.Args, c.args))
		memory.Of(ctx).Release(c.reserved.arguments - kept)
		c.reserved.arguments = kept
	}
}

func (c *call) reserveAnswer(ctx context.Context, bytes int) error {
	return reserveUpTo(ctx, &c.reserved.answer, bytes)
}

func (c *call) tryReserveAnswer(ctx context.Context, bytes int) bool {
	if !memory.Of(ctx).TryReserve(bytes - c.reserved.answer) {
		return false
	}
	c.reserved.answer = max(c.reserved.answer, bytes)
	return true
}

func reserveUpTo(ctx context.Context, held *int, bytes int) error {
	err := memory.Of(ctx).Reserve(ctx, bytes-*held)
	if err == nil {
		*held = max(*held, bytes)
	}
	return err
}

// answerBytes is for a result and its masked copy. The console also decodes it, and
// makes a page of that.
func (r Request) answerBytes(result []byte) int {
	if r.Auth.Transport == access.Console {
		return 4 * len(result)
	}
	return 2 * len(result)
}

func (r Request) resultBytes(result tool.Result) int {
	return r.answerBytes(result.JSON) + spanBytes*len(result.Personal)
}

// withRoomForAnswer has a read wait, once it has run, for the memory that masking and
// encoding its result take. It is not for a call that acts outside, or an approved plan,
// which can't be refused then: their answers are only counted.
func (c *call) withRoomForAnswer(run func(context.Context, tool.Scope) (tool.Result, error)) func(context.Context, tool.Scope) (tool.Result, error) {
	return func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		claim := memory.Of(ctx)
		before := claim.Held()
		result, err := run(ctx, scope)
		if err != nil || scope.Approval != nil {
			return result, err
		}
		// The result exists already. What else the provider reserved is now free for its copies.
		needed := c.resultBytes(result)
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
