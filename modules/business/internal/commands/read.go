package commands

import (
	"cmp"
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
)

func (c modelTools) getTool() *tool.Tool {
	description := "Read one " + c.model.Noun() + " by its id"
	if c.model.Lines != nil {
		description += ", with its lines"
	}
	return c.withID(c.withErasure(withNames(historySchema()))).forRead(&tool.Tool{
		Title:       "Get " + c.model.Noun(),
		Description: description + ". " + c.model.Description,
		Prepare: func(_ context.Context, call tool.Call) (tool.Step, error) {
			facts, below := c.facts(call, nil), historyBelow(call)
			if below > 0 || call.Text(erasureAction) != "" {
				facts.Attempt = without(call.Args, "intent")
			}
			var named []*model.Field
			if call.Args["names"] == true {
				named = c.namedRefs(c.model, c.model.Lines)
				facts.Tables = withTargets(facts.Tables, named)
			}
			return tool.Step{Facts: facts, Run: func(ctx context.Context, _ tool.Scope) (tool.Result, error) {
				if call.Text(erasureAction) != "" {
					return c.getErasure(ctx, call)
				}
				result, err := c.get(ctx, call.Text(model.ID), below, named)
				return result, toolError(err)
			}}, nil
		},
	})
}

// get adds the history below a version, unless that is 0, and the names behind some refs.
func (c modelTools) get(ctx context.Context, id string, below int64, named []*model.Field) (_ tool.Result, err error) {
	if id, err = record.IDOrSingle(ctx, c.store, c.model, id); err != nil {
		return tool.Result{}, err
	}
	row, err := c.readRow(ctx, id)
	if record.IsMissing(err) && below > 0 {
		return c.getDeleted(ctx, id, below, err)
	} else if err != nil {
		return tool.Result{}, err
	}
	frozen, err := c.frozen(ctx, c.model, row)
	if err != nil {
		return tool.Result{}, err
	}
	a := newAnswer(c.caller)
	a.RowsReturned = 1
	if a.names, err = c.readNames(ctx, named, func(f *model.Field) []any {
		if f.Model == c.model {
			return []any{row.Values[f.Name]}
		}
		return valuesOf(f, row.Lines)
	}); err != nil {
		return tool.Result{}, err
	}
	a.row(c.model, row)
	a.member("frozen", frozen)
	if barred, reasons := c.barred(ctx, row); len(barred) > 0 {
		a.member("barred", barred)
		a.member("barred_by", reasons)
	}
	if below > 0 {
		c.addHistory(ctx, a, row.Values, below)
	}
	return a.finish()
}

// readRow counts the record against the caller's memory, as its lines may be long.
func (c modelTools) readRow(ctx context.Context, id string) (row record.Row, err error) {
	err = tool.MemoryOf(ctx).Gather(ctx, func(grow func(int) bool) (err error) {
		row, err = record.Get(ctx, query.Meter(grow).Reader(c.store), c.model, id)
		return err
	})
	return row, err
}

// barred names the caller's actions that an assertion would refuse now, and words the first for each.
func (c modelTools) barred(ctx context.Context, row record.Row) (names []string, reasons map[string]string) {
	// Whether a rule holds could tell an agent about a withheld field.
	if c.caller.IsAgent() {
		return nil, nil
	}
	env := record.ReadEnv(ctx, c.store, row, c.store.Now())
	fails := func(rule model.Assert) bool {
		holds, err := rule.That.True(env)
		return err == nil && !holds
	}
	reasons = map[string]string{}
	for _, a := range c.model.Actions {
		if !c.caller.Holds(a.Group) {
			continue
		}
		rules := a.Preconditions()
		if i := slices.IndexFunc(rules, fails); i >= 0 {
			names, reasons[a.Name] = append(names, a.Name), cmp.Or(rules[i].PlainMessage, rules[i].Message)
			if f := rules[i].Field; f != nil {
				reasons[a.Name] = f.Label() + " " + reasons[a.Name]
			}
		}
	}
	return names, reasons
}

// frozen is also true for a line of a frozen record.
func (c modelTools) frozen(ctx context.Context, m *model.Model, row record.Row) (bool, error) {
	if m.Frozen != nil {
		frozen, err := m.Frozen.True(record.ReadEnv(ctx, c.store, row, c.store.Now()))
		if frozen || err != nil {
			return frozen, err
		}
	}
	if m.Parent == nil || m.Parent.To.Frozen == nil {
		return false, nil
	}
	id, _ := row.Values[m.Parent.Name].(string)
	parent, err := record.Get(ctx, c.store, m.Parent.To, id)
	if err != nil {
		return false, err
	}
	return c.frozen(ctx, m.Parent.To, parent)
}
