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

// A trail gathers from the history the records that a rule's links once held for.
type trail struct {
	rule *model.Erasure
	keys keySet
	left map[string]departure
}

func newTrail(rule *model.Erasure, keys keySet) *trail {
	return &trail{rule, keys, map[string]departure{}}
}

func (t *trail) see(c record.Change) {
	before := keyOf(t.rule, linkField, c.Before)
	if d, found := t.left[c.ID()]; t.keys[before] && !t.keys[keyOf(t.rule, linkField, c.After)] {
		t.left[c.ID()] = departure{was: c.Before}
	} else if found && before != "" && !t.keys[before] {
		t.left[c.ID()] = departure{was: d.was, relinked: true}
	}
}

// followTrails reads the history of each model once.
func (s *search) followTrails(ctx context.Context, all []*trail) error {
	for _, m := range s.log.Set.Models() {
		trails := slices.DeleteFunc(slices.Clone(all), func(t *trail) bool { return t.rule.Model != m })
		if len(trails) == 0 {
			continue
		}
		values := keySet{}
		for _, t := range trails {
			maps.Copy(values, t.keys)
		}
		err := s.log.EachReplaced(ctx, s.tx, m, values.firsts(), func(c record.Change) {
			for _, t := range trails {
				t.see(c)
			}
		})
		for _, t := range trails {
			if err == nil {
				err = s.followTrail(ctx, t)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *search) followTrail(ctx context.Context, t *trail) error {
	ids, present := slices.Sorted(maps.Keys(t.left)), map[string]model.Record{}
	err := record.EachHolding(ctx, s.tx, t.rule.Model.Field(model.ID), false, ids, func(r model.Record) error {
		present[r[model.ID].(string)] = r
		return nil
	})
	for _, id := range ids {
		if err == nil && t.rule.Erases() {
			err = s.reachDeparted(ctx, t.rule, t.keys, t.left[id], present[id])
		} else if present[id] == nil {
			s.noteUnruled(t.rule, t.left[id].was, UnruledDeleted)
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
