package postgres

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/terse"
)

const (
	maxQuestionLength = 2000
	maxNamedTables    = 100
	// maxLabelLength has room for a database, and for a schema and a table in quotes.
	maxLabelLength = 400
)

func (a *activePolicy) describeSchemaTool() definition {
	return definition{
		name:  "describe_schema",
		title: "Find and describe tables",
		description: "Get tables with their columns, types, keys, enum values, masks and notes. Start here: send the question as text " +
			"for the best tables of all schemas, and those that join them. With no arguments, it gives every table that fits.",
		arguments: map[string]property{
			"text":   textProperty(maxQuestionLength, "A question or keywords."),
			"schema": textProperty(maxLabelLength, "Only this schema."),
			"tables": {Type: "array", MaxItems: maxNamedTables, Description: "Tables to describe.",
				Items: new(textProperty(maxLabelLength, "table or schema.table"))},
			"limit": {Type: "integer", Description: "The most tables. With text, 8 by default."},
		},
		database: "Leave it out for all.",
		core:     true,
		prepare:  func(_ context.Context, r request) (tool.Step, error) { return a.prepareDescribeSchema(r), nil },
	}
}

// A schemaQuestion is the arguments of describe_schema.
type schemaQuestion struct {
	Text, Schema string
	Tables       []string
	Limit        int
}

// A schemaAttempt is the ATTEMPTED payload. It has no text, as a question may name a person.
type schemaAttempt struct {
	TextGiven bool     `json:"text_given"`
	Schema    string   `json:"schema,omitempty"`
	Tables    []string `json:"tables,omitempty"`
	Limit     int      `json:"limit,omitempty"`
}

func (a *activePolicy) prepareDescribeSchema(r request) tool.Step {
	q := schemaQuestion{Text: strings.TrimSpace(r.Text("text")), Schema: r.Text("schema")}
	named, _ := r.Args["tables"].([]any)
	for _, name := range named {
		text, _ := name.(string)
		q.Tables = append(q.Tables, text)
	}
	if number, given := r.Args["limit"].(json.Number); given {
		limit, _ := number.Float64() // one that is out of range is infinite
		if limit < 1 {
			return r.deny(tool.RuleInvalidArguments, "limit must be 1 or more. Leave it out for the default.")
		}
		q.Limit = int(min(limit, math.MaxInt32))
	}
	if strings.ContainsRune(q.Text+q.Schema+strings.Join(q.Tables, ""), 0) {
		return r.deny(tool.RuleInvalidArguments, "A text or a name can't hold a NUL character.")
	}
	r.facts.Attempt = schemaAttempt{TextGiven: q.Text != "", Schema: q.Schema, Tables: q.Tables, Limit: q.Limit}
	databases := []*database{r.db}
	if r.db == nil {
		databases = a.readable(r.Caller)
	}
	return tool.Step{Facts: r.facts, Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		return r.describeSchema(ctx, q, databases, &a.schemas, scope)
	}}
}

func (r request) describeSchema(ctx context.Context, q schemaQuestion, databases []*database, views *schemaViews, scope tool.Scope) (tool.Result, error) {
	loaded, errs := make([]*schemaView, len(databases)), make([]error, len(databases))
	var loading sync.WaitGroup
	for i, db := range databases {
		loading.Go(func() { loaded[i], errs[i] = views.of(ctx, db, r.Caller) })
	}
	loading.Wait()

	chooser := tableChooser{schemaQuestion: q, caller: r.Caller, labelled: r.db == nil}
	chooser.views = slices.DeleteFunc(slices.Clone(loaded), func(v *schemaView) bool { return v == nil })
	answer, maxBytes := chooser.choose(), math.MaxInt
	answer.AuditID, answer.Databases = scope.AuditID, map[string]terse.About{}
	for _, db := range databases {
		maxBytes = min(maxBytes, db.policy.Limits().MaxBytes)
	}
	for i, db := range databases {
		if errs[i] == nil {
			errs[i] = loaded[i].addRowCounts(ctx, r.Caller, answer.Tables[:min(len(answer.Tables), maxBytes/terse.SmallestTable)])
		}
		about := terse.About{Profile: db.policy.Profile(), Note: db.policy.DatabaseNote()}
		if p := db.problemOf(errs[i]); p != nil && len(databases) > 1 {
			about.Error = p.Message
		} else if errs[i] != nil {
			return tool.Result{}, db.failed(errs[i])
		}
		if r.db != nil {
			answer.About = about
		} else if about != (terse.About{}) {
			answer.Databases[db.name] = about
		}
	}
	encoded, described := answer.Encode(maxBytes)
	return tool.Result{JSON: encoded, RowsReturned: int64(described)}, nil
}
