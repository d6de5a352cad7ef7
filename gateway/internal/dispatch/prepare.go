package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

func (d *Dispatcher) prepareWithVault(ctx context.Context, c *call) (err error) {
	if caller := c.principal.Caller; caller.IsAgent() {
		c.vault = d.Vaults.Open(caller.Credential, cmp.Or(c.Auth.Session, c.Auth.Process))
		d.prepare(ctx, c, countedVault{c.vault})
		err = c.vault.Extend(ctx)
	} else {
		d.prepare(ctx, c, vault.Snapshot(nil))
	}
	if errors.Is(c.undecided, store.ErrUnavailable) {
		return c.undecided
	}
	return err
}

// prepare finds the tool, reads the arguments and asks the provider. Whatever
// stops it on the way leaves a step with a Denial.
func (d *Dispatcher) prepare(ctx context.Context, c *call, tokens tool.Vault) {
	deny := func(rule, reason string) { c.step = tool.Step{Denial: &tool.Denial{Rule: rule, Reason: reason}} }
	c.undecided, c.attempt = nil, nil
	err := c.findTool()
	if c.entry == nil {
		deny(ruleUnknownTool, "the tool does not exist, or the caller may not use it"+whyToolsAreMissing(c.principal.Caller))
		return
	}
	if c.onlyReads() && c.entry.Access.Kind != tool.Read {
		c.step = tool.Step{Denial: c.notARead()}
		return
	}
	if err != nil {
		deny(tool.RuleInvalidArguments, err.Error())
		return
	}
	c.args, err = c.entry.Schema.Accept(c.args, c.entry.NullIsAbsent)
	call := tool.Call{Caller: c.principal.Caller, Args: c.args, Vault: tokens, BaseURL: d.Plans.BaseURL}
	if err != nil {
		var advice []string
		if c.entry.Advise != nil {
			advice, _ = contract.Guard(func() ([]string, error) { return c.entry.Advise(call), nil }) // the refusal stands without it
		}
		deny(tool.RuleInvalidArguments, strings.Join(append([]string{err.Error()}, advice...), "; "))
		return
	}

	c.step, c.undecided = contract.Guard(func() (tool.Step, error) { return c.entry.Prepare(ctx, call) })
	if c.undecided == nil {
		c.step, c.undecided = contract.Step(c.step)
	}
	if c.step.Run != nil && !c.actsOutside() && !c.step.InStore {
		c.step.Run = c.withRoomForAnswer(c.step.Run)
	}
	if c.isEgressRead() {
		c.step.Trial = nil // no rollback takes back what was sent
	}
	if attempt := c.step.Facts.Attempt; attempt != nil {
		c.attempt, err = contract.Guard(func() ([]byte, error) { return json.Marshal(attempt) })
		c.undecided = cmp.Or(c.undecided, err)
	}
	switch {
	case c.undecided != nil:
		c.step.Denial = &tool.Denial{Rule: ruleUndecided, Reason: describe(c.undecided).Message}
	case c.step.Denial == nil && c.step.Writes && c.principal.Caller.ReadOnly:
		c.step.Denial = &tool.Denial{Rule: "scope", Reason: "this credential is read-only"}
	case c.step.Denial == nil && c.step.Writes && c.onlyReads():
		c.step.Denial = c.notARead()
	}
}
