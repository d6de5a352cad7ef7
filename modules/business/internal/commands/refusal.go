package commands

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// invalid is the step that refuses a call for its arguments.
func invalid(facts tool.Facts, problems []tool.Problem) tool.Step {
	reason := "invalid arguments: " + (&record.Refusal{Problems: problems[:min(len(problems), maxProblems)]}).Error()
	return tool.Step{Facts: facts, Denial: &tool.Denial{Rule: tool.RuleInvalidArguments, Reason: reason, Problems: problems}}
}

// maxProblems keeps a refusal small enough for a model to read.
const maxProblems = 40

// toolError lets the caller read a refusal of package record.
func toolError(err error) error {
	refusal, ok := errors.AsType[*record.Refusal](err)
	switch {
	case !ok:
		return err
	case refusal.Conflict:
		return conflict(refusal.Error())
	default:
		return &tool.Error{Class: "refused", Message: refusal.Error(), Problems: refusal.Problems}
	}
}

// outdated makes a conflict of whatever refuses an approved write, so that its plan
// keeps waiting, and the approver learns the cause.
func outdated(err error) error {
	if refusal, ok := errors.AsType[*record.Refusal](err); ok {
		return conflict(refusal.Error(), refusal.Problems...)
	}
	if e, told := errors.AsType[*tool.Error](err); told && !slices.Contains([]string{tool.ClassStale, tool.ClassConflict, tool.ClassUnavailable}, e.Class) {
		return conflict(e.Message, tool.Problem{Message: e.Message})
	}
	return err
}

func conflict(message string, problems ...tool.Problem) error {
	return &tool.Error{Class: tool.ClassConflict, Message: message, Problems: problems}
}

// adviseQuery and adviseInput find the faults that a schema can't.
func (c modelTools) adviseQuery(call tool.Call) []string {
	_, problems, _ := rights.Query(context.Background(), call, c.model) // advice can do without the vault
	return problemTexts(problems)
}

func (c modelTools) adviseInput(m *model.Model, pick picker) func(tool.Call) []string {
	return func(call tool.Call) []string {
		ctx := context.Background()
		r, problems := pick(call)
		if m == nil {
			return problemTexts(problems)
		}
		in, more, _ := rights.Input(ctx, call, m, wellTyped(m, r.fields)) // as above
		return problemTexts(slices.Concat(problems, more, record.MissingRefs(ctx, c.store, m, in.Values)))
	}
}

func problemTexts(problems []tool.Problem) []string {
	all := make([]string, min(len(problems), maxProblems))
	for i := range all {
		all[i] = (&record.Refusal{Problems: problems[i : i+1]}).Error()
	}
	return all
}

// wellTyped leaves out the values on which the schema has said all there is.
func wellTyped(m *model.Model, args map[string]any) map[string]any {
	kept := map[string]any{}
	for name, v := range args {
		if f := m.Field(name); f != nil && (f.ReadOnly || f.Kind != model.Select && hasType(v, jsonType(f))) {
			kept[name] = v
		}
	}
	if lines, ok := args[rights.Lines].([]any); ok && m.Lines != nil {
		keptLines := make([]any, len(lines))
		for i, line := range lines {
			values, _ := line.(map[string]any)
			keptLines[i] = wellTyped(m.Lines, values)
		}
		kept[rights.Lines] = keptLines
	}
	return kept
}

func hasType(v any, name string) bool {
	switch v.(type) {
	case string:
		return name == "string"
	case json.Number:
		return name == "integer" || name == "number"
	default:
		return false
	}
}
