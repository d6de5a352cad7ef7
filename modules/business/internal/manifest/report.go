package manifest

import (
	"encoding/json"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// maxReportList is the most items that a list has in the schema of search.
const maxReportList = 50

func (ml *moduleLoader) readReports() {
	for _, t := range ml.root.tables("report") {
		t.allow("model", "name", "description", "search")
		t.require("search")
		m, search := ml.model(t, "model"), t.table("search")
		report := model.Report{Name: t.name("name", ""), Description: t.shownText("description")}
		if m == nil || search.values == nil {
			continue
		}
		if slices.ContainsFunc(m.Reports, func(other model.Report) bool { return other.Name == report.Name }) {
			t.fail("name", "`%s` already has a report `%s`; choose another name", m.Name, report.Name)
		}
		checkSearchShape(search)
		var err error
		if report.Search, err = json.Marshal(search.values); err != nil {
			t.fail("search", "`search` has a value that a call can't have: %v", err)
			continue
		}
		ml.checkReport(t, m, report)
		m.Reports = append(m.Reports, report)
	}
}

// checkSearchShape does for a report what the tool's schema does for a call.
func checkSearchShape(t *table) {
	t.allow("filter", "aggregate", "order", "limit", "names")
	t.require("aggregate")
	t.flag("names")
	if limit := get[int64](t, "limit", "a whole number"); t.has("limit") && (limit < 1 || limit > rights.MaxLimit) {
		t.fail("limit", "`limit` must be from 1 to %d", rights.MaxLimit)
	}
	for _, filter := range t.searchList("filter", "field", "op", "value", "any_of") {
		filter.searchList("any_of", "field", "op", "value")
	}
	for _, order := range t.searchList("order", "field", "dir") {
		choice(order, "dir", "asc", "desc")
	}
	aggregate := t.table("aggregate")
	aggregate.allow("group_by", "measures")
	aggregate.searchList("measures", "op", "field")
	for i, item := range get[[]any](aggregate, "group_by", "a list") {
		if values, isTable := item.(map[string]any); isTable {
			key := &table{errs: t.errs, at: aggregate.at.Key("group_by").Item(i), values: values}
			key.allow("field", "bucket")
			key.text("bucket")
		}
	}
}

// searchList reads a list of tables that have only these keys.
func (t *table) searchList(key string, keys ...string) []*table {
	items := t.tables(key)
	if len(items) > maxReportList {
		t.fail(key, "`%s` takes at most %d items", key, maxReportList)
	}
	for _, item := range items {
		item.allow(keys...)
	}
	return items
}

// checkReport reads the search as a person with every group would send it.
func (ml *moduleLoader) checkReport(t *table, m *model.Model, report model.Report) {
	var reader tool.Caller
	for _, other := range ml.models {
		reader.Groups = append(reader.Groups, other.ReadGroup)
		for _, f := range other.Fields {
			reader.Groups = append(reader.Groups, f.Group)
		}
	}
	s, problems := rights.Report(reader, m, report)
	for _, measure := range s.Grouping.Measures {
		if p := measure.Path; p != nil && p.Field().Currency == nil {
			inferred := *p.Field() // findCurrencies has yet to run
			inferred.Currency = currencyOf(inferred.Model)
			p[len(p)-1] = &inferred
		}
	}
	if len(problems) == 0 {
		problems = s.Check()
	}
	if len(problems) > 0 {
		t.fail("search", "in `search`, %v", &record.Refusal{Problems: problems})
	}
	for _, p := range s.Paths {
		for _, f := range p {
			if !ml.uses(t, "search", p.String(), f.Module) {
				break
			}
		}
	}
}
