package commands

import (
	"cmp"
	"context"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/erasure"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/preview"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

// The arguments by which a person sees an erase beforehand, and holds it to what they saw.
// An agent has none of them: the counts are of records that it may be unable to read.
const (
	erasureAction = "erasure"
	erasureIDs    = "erasure_ids"
	erasureShown  = "erasure__shown"
)

// maxErasureIDs is how many records one preview takes.
const maxErasureIDs = 1000

func (c modelTools) followErasure(ctx context.Context, tx *store.Tx, w *record.Writer) (preview.Erasure, error) {
	return erasure.Follow(ctx, tx, c.history(), w)
}

// previews reports whether the caller may see what the action would erase.
func (c modelTools) previews(a *model.Action) bool {
	return a.Erases && !c.caller.IsAgent() && !c.caller.ReadOnly && c.caller.Holds(a.Group)
}

// withErasure adds to the schema of get.
func (c modelTools) withErasure(s *jsonSchema) *jsonSchema {
	var actions []string
	for _, a := range c.model.Actions {
		if c.previews(a) {
			actions = append(actions, a.Name)
		}
	}
	if actions != nil {
		s.Properties[erasureAction] = &jsonSchema{Type: "string", Enum: actions, Description: "In place of the record, give what this action would erase and keep."}
		s.Properties[erasureIDs] = &jsonSchema{Type: "array", Items: &jsonSchema{Type: "string"}, MaxItems: maxErasureIDs, Description: "With erasure: other records that the action is to take too."}
	}
	return s
}

// withErasureShown adds to the schema of an action.
func (c modelTools) withErasureShown(a *model.Action, s *jsonSchema) *jsonSchema {
	if c.previews(a) {
		s.Properties[erasureShown] = &jsonSchema{Type: "string", Description: "`shown` from get with erasure. Nothing is erased if the records are others by now."}
	}
	return s
}

// getErasure answers a get that has erasureAction. It does the erase, and rolls it back.
func (c modelTools) getErasure(ctx context.Context, call tool.Call) (tool.Result, error) {
	action, a := c.model.Action(call.Text(erasureAction)), newAnswer(c.caller)
	others, _ := call.Args[erasureIDs].([]any)
	err := c.rollingBack(ctx, inTurn(c.model), func(tx *store.Tx, w *record.Writer) error {
		seen := map[any]bool{}
		for _, id := range append([]any{call.Text(model.ID)}, others...) {
			if seen[id] {
				continue
			}
			seen[id] = true
			if _, err := w.Act(ctx, c.model, action, id.(string), nil); record.IsMissing(err) {
				if found, fault := erasure.Remains(ctx, tx, c.history(), w, c.model, id.(string)); !found {
					return cmp.Or(fault, err)
				}
			} else if err != nil {
				return err
			}
		}
		erased, err := c.followErasure(ctx, tx, w)
		a.encode(erased.Describe())
		return err
	})
	if err != nil {
		return tool.Result{}, toolError(err)
	}
	return a.finish()
}
