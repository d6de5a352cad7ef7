package providertest

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"

	"github.com/gatehouse/gatehouse/gateway/internal/arguments"
	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// An example is one of the subject's calls, with arguments that its tool accepts.
type example struct {
	*checker
	agent tool.Caller
	entry *catalog.Entry
	args  map[string]any
}

func (c *checker) checkCall(ctx context.Context, agent tool.Caller, view *catalog.View, call Call) {
	e := example{checker: c, agent: agent, entry: view.Find(call.Tool)}
	if e.entry == nil {
		c.report("%s: there is no such tool", call.Tool)
		return
	}
	var err error
	if e.args, err = arguments.Decode([]byte(call.Args)); err == nil {
		e.args, err = e.entry.Schema.Accept(e.args, e.entry.NullIsAbsent)
	}
	var step tool.Step
	if err == nil {
		e.unchangedBy(ctx, "Prepare", func() { step, err = c.prepare(ctx, agent, e.entry, e.args) })
	}
	if err != nil {
		c.report("%s: the call is refused: %v", call.Tool, err)
		return
	}
	e.checkNulls(ctx)

	var result tool.Result
	if step.Writes {
		approval := e.checkWrite(ctx, step)
		before := e.data(ctx)
		if result, err = e.run(ctx, ctx, approval); err == nil && e.data(ctx) == before {
			c.report("%s: the write changes nothing in the store or in Subject.Data", call.Tool)
		}
	} else {
		e.unchangedBy(ctx, "a step without Writes", func() { result, err = e.run(ctx, ctx, nil) })
	}
	if err != nil {
		c.report("%s: Run fails: %v", call.Tool, err)
		return
	}
	e.checkResult("Run", result)
	if step.Writes && e.entry.Recall != nil {
		e.checkRecall(ctx, result)
	}
}

func (e example) unchangedBy(ctx context.Context, what string, work func()) {
	before := e.data(ctx)
	if work(); e.data(ctx) != before {
		e.report("%s: %s changes data", e.entry.Name, what)
	}
}

// checkNulls calls as the clients do that fill in every optional argument.
func (e example) checkNulls(ctx context.Context) {
	args, err := e.entry.Schema.Accept(outlineOf(e.entry).filled(e.args, nil), e.entry.NullIsAbsent)
	if err == nil {
		_, err = e.prepare(ctx, e.agent, e.entry, args)
	}
	if err != nil {
		e.report("%s: the call is refused if its optional arguments are null: %v", e.entry.Name, err)
	}
}

// checkWrite tries all that must leave the data alone, and returns an approval.
func (e example) checkWrite(ctx context.Context, step tool.Step) *tool.Approval {
	var effect tool.Effect
	if step.Preview != nil {
		e.unchangedBy(ctx, "Preview", func() {
			first, firstErr := contract.Guard(func() (tool.Effect, error) { return step.Preview(ctx) })
			second, err := contract.Guard(func() (tool.Effect, error) { return step.Preview(ctx) })
			if err = errors.Join(firstErr, err); err != nil {
				e.report("%s: Preview fails: %v", e.entry.Name, err)
			} else if first.Summary == "" {
				e.report("%s: the Effect has no Summary", e.entry.Name)
			} else if first.Witness != second.Witness {
				e.report("%s: the Witness differs while the data is the same, so no plan could be approved", e.entry.Name)
			}
			effect = second
		})
	}
	approval := &tool.Approval{Approver: user, Witness: effect.Witness}
	if effect.Witness != "" {
		e.unchangedBy(ctx, "Run under another Witness", func() {
			_, err := e.run(ctx, ctx, &tool.Approval{Approver: user, Witness: "another"})
			if known, ok := errors.AsType[*tool.Error](err); !ok || known.Class != tool.ClassConflict {
				e.report("%s: Run under another Witness must return ClassConflict, and returns: %v", e.entry.Name, err)
			}
		})
	}
	if !step.InStore { // whose transaction the gateway rolls back
		ended, cancel := context.WithCancel(ctx)
		cancel()
		e.unchangedBy(ctx, "Run under a cancelled context", func() { _, _ = e.run(ctx, ended, approval) })
	}
	return approval
}

// run prepares a new step, as each runs at most once. Only Run gets runCtx.
func (e example) run(ctx, runCtx context.Context, approval *tool.Approval) (result tool.Result, err error) {
	step, err := e.prepare(ctx, e.agent, e.entry, e.args)
	if err != nil {
		return tool.Result{}, err
	}
	scope := tool.Scope{AuditID: "00000000000000000000000000", Approval: approval}
	run := func() (err error) {
		result, err = contract.Guard(func() (tool.Result, error) { return step.Run(runCtx, scope) })
		return err
	}
	if step.InStore {
		err = e.store.Write(ctx, func(tx *store.Tx) error {
			scope.Tx = tx
			return run()
		})
	} else {
		err = run()
	}
	return result, err
}

var fieldName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

func (e example) checkResult(of string, result tool.Result) {
	result, err := contract.Result(result)
	if err != nil {
		e.report("%s: %s: %v", e.entry.Name, of, err)
		return
	}
	for _, span := range result.Personal {
		value := result.JSON[span.Start:span.End]
		if !json.Valid(value) || value[0] == '{' || value[0] == '[' || !fieldName.MatchString(span.Field) {
			e.report("%s: %s: the Span of %q must be one string, number or boolean, and its field match %s", e.entry.Name, of, span.Field, fieldName)
		}
	}
}

func (e example) checkRecall(ctx context.Context, kept tool.Result) {
	e.unchangedBy(ctx, "Recall", func() {
		result, err := contract.Guard(func() (tool.Result, error) {
			return e.entry.Recall(ctx, tool.Call{Caller: e.agent, Args: e.args, Vault: vault.Snapshot(nil)}, kept)
		})
		if err != nil {
			e.report("%s: Recall fails: %v", e.entry.Name, err)
		}
		e.checkResult("Recall", result)
	})
}
