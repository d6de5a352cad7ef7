package erasure

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
)

// A departure is a record that lost a link to an erased one, by an update or a delete.
type departure struct {
	// was is the last version that had the link.
	was model.Record

	// relinked says that it has had another's since, and lost that too.
	relinked bool
}

// applyToPast applies a rule that erases to the records that its links once held for.
func (s *search) applyToPast(ctx context.Context, rule *model.Erasure, keys keySet) error {
	left := map[string]departure{}
	err := s.log.EachReplaced(ctx, s.tx, rule.Model, "", func(c record.Change) {
		before := keyOf(rule, linkField, c.Before)
		if d, found := left[c.ID()]; keys[before] && !keys[keyOf(rule, linkField, c.After)] {
			left[c.ID()] = departure{was: c.Before}
		} else if found && before != "" && !keys[before] {
			left[c.ID()] = departure{was: d.was, relinked: true}
		}
	})
	if err != nil {
		return err
	}
	ids, present := slices.Sorted(maps.Keys(left)), map[string]model.Record{}
	err = record.EachHolding(ctx, s.tx, rule.Model.Field(model.ID), false, ids, func(r model.Record) error {
		present[r[model.ID].(string)] = r
		return nil
	})
	for _, id := range ids {
		if err == nil {
			err = s.reachDeparted(ctx, rule, keys, left[id], present[id])
		}
	}
	return err
}

// reachDeparted takes the record as it is now, or nil.
//
// A ref that was only emptied leaves the record the erased one's, as it must be emptied
// before that can be deleted. An emptied copy says nothing of the other fields.
func (s *search) reachDeparted(ctx context.Context, rule *model.Erasure, keys keySet, d departure, now model.Record) error {
	key := keyOf(rule, linkField, now)
	if keys[key] {
		return nil // it has the link again
	}
	if now != nil && key == "" && !d.relinked && !rule.FindsCopies() {
		if err := s.reach(ctx, rule, now, Detached); err != nil {
			return err
		}
	}
	if rule.When != nil {
		// What a past version referred to may be gone. Without an answer, only history is at stake.
		holds, err := s.w.Holds(ctx, rule.Model, d.was, rule.When)
		if _, unanswered := errors.AsType[*record.Refusal](err); !unanswered && !holds {
			return err
		}
	}
	if now != nil {
		return s.erase(ctx, newFinding(rule.Model, now, Moved, rule), false)
	}
	return s.erase(ctx, newFinding(rule.Model, d.was, Deleted, rule), !d.relinked)
}
