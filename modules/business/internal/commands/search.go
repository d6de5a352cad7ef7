package commands

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/query"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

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
	var places []string
	for _, p := range rights.Searchable(c.caller, c.model) {
		places = append(places, p.String())
	}
	if len(places) > 0 {
		description += " `text` looks only in " + strings.Join(places, ", ") + "."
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
			return invalid(c.queryFacts(call, s), problems), nil
		}
		return tool.Step{Facts: c.queryFacts(call, s), Run: func(ctx context.Context, _ tool.Scope) (result tool.Result, err error) {
			if len(s.Grouping.Measures) > 0 {
				result, err = c.aggregate(ctx, s)
			} else {
				result, err = c.list(ctx, s, count && call.Args["total"] != false)
			}
			return result, toolError(err)
		}}, nil
	}
}

func (c modelTools) list(ctx context.Context, s rights.Search, count bool) (tool.Result, error) {
	q := s.Query
	q.Limit++ // to tell a full page from a cut one
	var records []model.Record
	err := tool.MemoryOf(ctx).Gather(ctx, func(grow func(int) bool) (err error) {
		if records, err = query.List(ctx, query.Meter(grow).Reader(c.store), c.model, q); err != nil {
			records = nil
		}
		return err
	})
	if err != nil {
		return tool.Result{}, err
	}
	page := records[:min(len(records), s.Limit)]
	truncated := len(page) < len(records)
	a := newAnswer(c.caller)
	a.RowsReturned = int64(len(page))
	if a.names, err = c.readNames(ctx, c.namedIn(s), func(f *model.Field) []any { return valuesOf(f, page) }); err != nil {
		return tool.Result{}, err
	}
	a.records(c.model, page)
	if count {
		total := int64(q.Offset + len(page))
		if truncated || len(page) == 0 && q.Offset > 0 {
			if total, err = query.Count(ctx, c.store, c.model, q); err != nil {
				return tool.Result{}, err
			}
		}
		a.member("total", total)
	}
	if truncated {
		a.member("truncated", true)
	}
	return a.finish()
}

func (c modelTools) aggregate(ctx context.Context, s rights.Search) (tool.Result, error) {
	totals, err := c.totals(ctx, s)
	if err != nil {
		return tool.Result{}, err
	}
	a := newAnswer(c.caller)
	a.RowsReturned = int64(len(totals.Groups))
	if a.names, err = c.readNames(ctx, c.namedIn(s), func(f *model.Field) []any { return keysOf(f, s.Grouping, totals.Groups) }); err != nil {
		return tool.Result{}, err
	}
	a.records(c.model, nil)
	a.key("groups")
	a.groups(s.Grouping, totals)
	if !totals.Mixed && !s.CurrencyHidden && len(totals.Groups) > 0 {
		a.currency(s.Grouping, totals.Groups[0])
	}
	if totals.More {
		a.member("truncated", true)
	}
	return a.finish()
}

// totals refuses amounts in several currencies to a caller who may not read them. That
// goes by all records of the model, or a filter could compare the currencies of any two.
func (c modelTools) totals(ctx context.Context, s rights.Search) (totals query.Totals, err error) {
	amount, _ := s.Grouping.FirstAmount()
	if s.CurrencyHidden {
		least := query.Grouping{Measures: []query.Measure{{Op: query.Min, Path: amount.Path}}}
		totals, err = query.Aggregate(ctx, c.store, c.model, query.Query{Limit: 1}, least, c.store.Now())
	}
	if err == nil && !totals.Mixed {
		err = tool.MemoryOf(ctx).Gather(ctx, func(grow func(int) bool) (err error) {
			s.Meter = grow
			totals, err = query.Aggregate(ctx, c.store, c.model, s.Query, s.Grouping, c.store.Now())
			return err
		})
	}
	if err == nil && totals.Mixed && s.CurrencyHidden {
		return query.Totals{}, &record.Refusal{Problems: []tool.Problem{{
			Field: amount.Path.String(), Label: amount.Path.Field().Label(),
			Message: "has amounts in several currencies, which you may not read: ask someone who may",
		}}}
	}
	return totals, err
}
