package commands

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

func (c modelTools) getTool() *tool.Tool {
	description := "Read one " + c.model.Noun() + " by its id"
	if c.model.Lines != nil {
		description += ", with its lines"
	}
	return c.withID(historySchema()).forRead(&tool.Tool{
		Title:       "Get " + c.model.Noun(),
		Description: description + ". " + c.model.Description,
		Prepare: func(_ context.Context, call tool.Call) (tool.Step, error) {
			facts, below := c.facts(call, nil), historyBelow(call)
			if below > 0 {
				facts.Attempt = without(call.Args, "intent")
			}
			return tool.Step{Facts: facts, Run: func(ctx context.Context, _ tool.Scope) (tool.Result, error) {
				result, err := c.get(ctx, call.Text(model.ID), below)
				return result, toolError(err)
			}}, nil
		},
	})
}

// get adds the history below a version, unless that is 0.
func (c modelTools) get(ctx context.Context, id string, below int64) (tool.Result, error) {
	row, err := record.Get(ctx, c.store, c.model, id)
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
	a.row(c.model, row)
	a.member("frozen", frozen)
	if barred := c.barred(ctx, row); len(barred) > 0 {
		a.member("barred", barred)
	}
	if below > 0 {
		c.addHistory(ctx, a, row.Values, below)
	}
	return a.finish()
}

// barred names the caller's actions that an assertion would refuse now.
func (c modelTools) barred(ctx context.Context, row record.Row) (names []string) {
	// Whether a rule holds could tell an agent about a withheld field.
	if c.caller.IsAgent() {
		return nil
	}
	fails := func(rule model.Assert) bool {
		holds, err := rule.That.True(record.ReadEnv(ctx, c.store, row, c.store.Now()))
		return err == nil && !holds
	}
	for _, a := range c.model.Actions {
		if c.caller.Holds(a.Group) && slices.ContainsFunc(a.Preconditions(), fails) {
			names = append(names, a.Name)
		}
	}
	return names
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

func (c modelTools) listTool() *tool.Tool {
	return c.listSchema().forRead(&tool.Tool{
		Title:       "List " + c.model.Noun() + " records",
		Description: fmt.Sprintf("List %s records. %s%s", c.model.Noun(), c.model.Description, c.maskingNote()),
		Advise:      c.adviseQuery,
		Prepare:     c.prepareQuery(false),
	})
}

func (c modelTools) searchTool() *tool.Tool {
	description := fmt.Sprintf("Find and count %s records, or total them with `aggregate`.", c.model.Noun())
	if fields := rights.Searchable(c.caller, c.model); len(fields) > 0 {
		description += " `text` looks only in " + strings.Join(rights.Names(fields), ", ") + "."
	}
	return c.searchSchema().forRead(&tool.Tool{
		Title:       "Search " + c.model.Noun() + " records",
		Description: description + c.maskingNote(),
		Advise:      c.adviseQuery,
		Prepare:     c.prepareQuery(true),
	})
}

func (c modelTools) maskingNote() (note string) {
	masked := rights.FieldsWith(c.caller, c.model, recordapi.Masked)
	if len(masked) > 0 {
		note = " Masked, so filter with eq or in and a token: " + strings.Join(rights.Names(masked), ", ") + "."
	}
	if lookup := slices.DeleteFunc(masked, func(f *model.Field) bool { return !f.Lookup }); len(lookup) > 0 {
		note += " These also match a whole clear value: " + strings.Join(rights.Names(lookup), ", ") + "."
	}
	return note
}

func (c modelTools) prepareQuery(count bool) func(context.Context, tool.Call) (tool.Step, error) {
	return func(ctx context.Context, call tool.Call) (tool.Step, error) {
		s, problems, err := rights.Query(ctx, call, c.model)
		if err != nil {
			return tool.Step{}, err
		}
		if len(problems) > 0 {
			return invalid(c.queryFacts(call), problems), nil
		}
		return tool.Step{Facts: c.queryFacts(call), Run: func(ctx context.Context, _ tool.Scope) (result tool.Result, err error) {
			if len(s.Measures) > 0 {
				result, err = c.aggregate(ctx, s)
			} else {
				result, err = c.list(ctx, s.Query, count && call.Args["total"] != false)
			}
			return result, toolError(err)
		}}, nil
	}
}

func (c modelTools) list(ctx context.Context, q record.Query, count bool) (tool.Result, error) {
	records, err := record.List(ctx, c.store, c.model, q)
	if err != nil {
		return tool.Result{}, err
	}
	a := newAnswer(c.caller)
	a.RowsReturned = int64(len(records))
	a.records(c.model, records)
	if count {
		total := int64(len(records))
		if q.Offset > 0 || len(records) == q.Limit {
			if total, err = record.Count(ctx, c.store, c.model, q); err != nil {
				return tool.Result{}, err
			}
		}
		a.member("total", total)
	}
	return a.finish()
}

func (c modelTools) aggregate(ctx context.Context, s rights.Search) (tool.Result, error) {
	q := s.Query
	q.Limit++ // to tell a full page from a cut one
	groups, err := record.Aggregate(ctx, c.store, c.model, q, s.GroupBy, s.Measures)
	if err != nil {
		return tool.Result{}, err
	}
	page := groups[:min(len(groups), s.Limit)]
	a := newAnswer(c.caller)
	a.RowsReturned = int64(len(page))
	a.records(c.model, nil)
	a.key("groups")
	a.groups(s, page)
	if len(page) < len(groups) {
		a.member("truncated", true)
	}
	return a.finish()
}
