package providertest

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/gateway/internal/arguments"
	"github.com/gatehouse/gatehouse/gateway/internal/blocks"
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
	var approval *tool.Approval
	if step.Writes {
		approval = e.checkWrite(ctx, step)
		before, w := e.data(ctx), write{tool: call.Tool, inStore: step.InStore, dataBefore: c.outsideData(), journal: &journal{}}
		if result, err = e.run(ctx, ctx, tool.Scope{Approval: approval, Journal: w.journal}); err == nil {
			if e.data(ctx) == before {
				c.report("%s: the write changes nothing in the store or in Subject.Data", call.Tool)
			}
			c.checkKept(ctx, w, approval.Effect.Undoable)
		}
	} else {
		if e.entry.Egress && step.Preview != nil {
			effect := e.checkPreview(ctx, tool.Step{Preview: step.Preview})
			approval = &tool.Approval{Approver: user, Witness: effect.Witness, Effect: &effect}
		}
		e.unchangedBy(ctx, "a step without Writes", func() { result, err = e.run(ctx, ctx, tool.Scope{Approval: approval}) })
	}
	if err != nil {
		c.report("%s: Run fails: %v", call.Tool, err)
		return
	}
	e.checkResult("Run", result)
	if (step.Writes || e.entry.Egress) && e.entry.Recall != nil {
		e.checkRecall(ctx, result)
	}
}

func (e example) unchangedBy(ctx context.Context, what string, work func()) {
	e.wantUnchanged(ctx, e.entry.Name, what, work)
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
	effect := e.checkPreview(ctx, step)
	approval := &tool.Approval{Approver: user, Witness: effect.Witness, Effect: &effect}
	if effect.Witness != "" {
		e.unchangedBy(ctx, "Run under another Witness", func() {
			other := effect
			other.Witness = "another"
			_, err := e.run(ctx, ctx, tool.Scope{Approval: &tool.Approval{Approver: user, Witness: other.Witness, Effect: &other}, Journal: &journal{}})
			if !isConflict(err) {
				e.report("%s: Run under another Witness must return ClassConflict, and returns: %v", e.entry.Name, err)
			}
		})
	}
	if step.InStore { // whose transaction the gateway rolls back
		return approval
	}
	ended, cancel := context.WithCancel(ctx)
	cancel()
	e.unchangedBy(ctx, "Run under a cancelled context", func() { _, _ = e.run(ctx, ended, tool.Scope{Approval: approval, Journal: &journal{}}) })
	if effect.Undoable {
		failing := &journal{fails: true}
		e.unchangedBy(ctx, "Run after an error of Keep", func() { _, _ = e.run(ctx, ctx, tool.Scope{Approval: approval, Journal: failing}) })
		if committed, _ := e.committed(ctx, failing.undo().Images, failing.undo().Transaction); committed {
			e.report("%s: Committed is true for a write that was rolled back", e.entry.Name)
		}
	}
	return approval
}

// checkPreview returns the effect as an Approval has it.
func (e example) checkPreview(ctx context.Context, step tool.Step) (effect tool.Effect) {
	name, preview := "Preview", step.Preview
	if step.Trial != nil {
		name, preview = "Trial", func(ctx context.Context) (tool.Effect, error) { return step.Trial(ctx, tool.ByApprover) }
		for _, starter := range []tool.TrialStarter{tool.ByAgent, tool.ByContainedAgent} {
			e.unchangedBy(ctx, name, func() {
				if _, err := contract.Guard(func() (tool.Effect, error) { return step.Trial(ctx, starter) }); err != nil {
					e.report("%s: Trial fails: %v", e.entry.Name, err)
				}
			})
		}
	}
	if preview == nil {
		return effect
	}
	e.unchangedBy(ctx, name, func() {
		first, firstErr := contract.Guard(func() (tool.Effect, error) { return preview(ctx) })
		second, err := contract.Guard(func() (tool.Effect, error) { return preview(ctx) })
		switch err = errors.Join(firstErr, err); {
		case err != nil:
			e.report("%s: %s fails: %v", e.entry.Name, name, err)
		case first.Summary == "":
			e.report("%s: the Effect has no Summary", e.entry.Name)
		case first.AwaitsTrial:
			e.report("%s: the Effect still AwaitsTrial after an approver has started that", e.entry.Name)
		case first.Witness != second.Witness:
			e.report("%s: the Witness differs while the data is the same, so no plan could be approved", e.entry.Name)
		}
		effect = second
	})
	for i := range effect.Tables {
		e.checkRows(effect.Tables[i])
		effect.Tables[i].Rows = nil
	}
	return effect
}

func (e example) checkRows(table tool.TableChange) {
	if table.Rows == nil {
		return
	}
	whole := func(values []*string) bool { return values == nil || len(values) == len(table.Columns) }
	var rows int64
	for row := range table.Rows {
		if rows++; !whole(row.Before) || !whole(row.After) {
			e.report("%s: a row of %s does not have one value for each of the Columns", e.entry.Name, table.Table)
		}
	}
	if rows != table.Inserted+table.Updated+table.Deleted {
		e.report("%s: the Rows of %s are not as many as are counted", e.entry.Name, table.Table)
	}
}

func isConflict(err error) bool {
	known, ok := errors.AsType[*tool.Error](err)
	return ok && known.Class == tool.ClassConflict
}

// run prepares a new step, as each runs at most once. Only Run gets runCtx.
func (e example) run(ctx, runCtx context.Context, scope tool.Scope) (tool.Result, error) {
	step, err := e.prepare(ctx, e.agent, e.entry, e.args)
	if err != nil {
		return tool.Result{}, err
	}
	return e.runStep(ctx, runCtx, step, scope)
}

func (c *checker) runStep(ctx, runCtx context.Context, step tool.Step, scope tool.Scope) (result tool.Result, err error) {
	scope.AuditID = ulid.Make().String()
	run := func() (err error) {
		result, err = contract.Guard(func() (tool.Result, error) { return step.Run(runCtx, scope) })
		return err
	}
	if step.InStore {
		err = c.store.Write(ctx, func(tx *store.Tx) error {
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
	if result.Blocks != "" {
		if _, err := blocks.Find(result.JSON, result.Blocks); err != nil {
			e.report("%s: %s: a client would not get all of its Blocks: %v", e.entry.Name, of, err)
		}
	}
	for _, span := range result.Personal {
		value := result.JSON[span.Start:span.End]
		if span.InText {
			if !inOneString(result.JSON, span) || !fieldName.MatchString(span.Field) {
				e.report("%s: %s: the Span of %q must lie within one string, and its field match %s", e.entry.Name, of, span.Field, fieldName)
			}
		} else if !json.Valid(value) || value[0] == '{' || value[0] == '[' || !fieldName.MatchString(span.Field) {
			e.report("%s: %s: the Span of %q must be one string, number or boolean, and its field match %s", e.entry.Name, of, span.Field, fieldName)
		}
	}
}

// inOneString puts a bare word in the span's place, which only a string can hold.
func inOneString(object []byte, span tool.Span) bool {
	quoted := `"` + string(object[span.Start:span.End]) + `"`
	return json.Valid([]byte(quoted)) && json.Valid([]byte(string(object[:span.Start])+"WORD"+string(object[span.End:])))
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
