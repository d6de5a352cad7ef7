package erasure

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/history"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

// maxErased keeps an erase well within the time that a transaction has.
const maxErased = 5_000

// A search goes out from the erased records in waves. A record is a source at most once
// as erased and once as kept, so rules that lead in a circle come to an end.
type search struct {
	tx       *store.Tx
	log      history.Log
	w        *record.Writer
	keptRefs []*model.Field

	// next has the sources of the coming wave.
	next []*Finding

	// These go by id, which is unique across models. clean has those of erased in which
	// there is nothing to erase: they are sources, but are not written.
	named                 map[string]record.Change
	erased, kept, unruled map[string]*Finding
	clean                 map[string]bool
}

func newSearch(tx *store.Tx, log history.Log, w *record.Writer) *search {
	return &search{
		tx: tx, log: log, w: w, named: map[string]record.Change{}, clean: map[string]bool{},
		erased: map[string]*Finding{}, kept: map[string]*Finding{}, unruled: map[string]*Finding{},
	}
}

func newFinding(m *model.Model, r model.Record, fate Fate, rule *model.Erasure) *Finding {
	c := record.Change{Model: m, After: r}
	return &Finding{Model: m, ID: c.ID(), Fate: fate, Rule: rule, ownerID: c.OwnerID(), last: r}
}

func (s *search) start(c record.Change) {
	f := newFinding(c.Model, c.Latest(), Named, nil)
	f.last, f.followed = c.Before, true
	s.named[f.ID], s.erased[f.ID], s.next = c, f, append(s.next, f)
}

func (s *search) run(ctx context.Context) error {
	for len(s.next) > 0 {
		wave := map[*model.Model][]*Finding{}
		for _, f := range s.next {
			wave[f.Model] = append(wave[f.Model], f)
		}
		s.next = nil
		for _, m := range s.log.Set.Models() {
			if err := s.follow(ctx, m, wave[m]); err != nil {
				return err
			}
		}
	}
	return nil
}

// follow goes one step from records of m. From a kept one, it goes only to what is kept with it.
func (s *search) follow(ctx context.Context, m *model.Model, sources []*Finding) error {
	erased := slices.DeleteFunc(slices.Clone(sources), func(f *Finding) bool { return f.Fate == Kept })
	var trails []*trail
	for _, rule := range m.Following() {
		from := erased
		if !rule.Erases() && !rule.FindsCopies() {
			from = sources
		}
		keys, err := s.keysOf(ctx, rule, from)
		if err == nil {
			err = keys.eachHolder(ctx, s.tx, rule, linkField, func(r model.Record) error { return s.reach(ctx, rule, r, Emptied) })
		}
		if err != nil {
			return err
		}
		if len(keys) > 0 && rule.Erases() && rule.Links[0].Field.Name != model.ID {
			trails = append(trails, newTrail(rule, keys))
		}
	}
	others, err := s.noteReferrers(ctx, m, erased)
	if err != nil {
		return err
	}
	return s.followTrails(ctx, append(trails, others...))
}

// reach applies a rule to a record that exists.
func (s *search) reach(ctx context.Context, rule *model.Erasure, r model.Record, fate Fate) error {
	if rule.When != nil {
		holds, err := s.w.Holds(ctx, rule.Model, r, rule.When)
		if _, unanswered := errors.AsType[*record.Refusal](err); unanswered {
			return refuse("a rule for erasing can't be worked out for one of the %s records: ask the module's author to correct its `when`", rule.Model.Noun())
		} else if err != nil || !holds {
			return err
		}
	}
	if rule.Erases() {
		return s.erase(ctx, newFinding(rule.Model, r, fate, rule), true)
	}
	f := newFinding(rule.Model, r, Kept, rule)
	// A ref outweighs a copy, which may be a namesake's.
	if earlier := s.kept[f.ID]; earlier == nil || earlier.Rule.FindsCopies() && !rule.FindsCopies() {
		if f.last, s.kept[f.ID] = nil, f; !rule.FindsCopies() {
			s.next = append(s.next, f)
		}
	}
	return nil
}

// erase merges a finding with what other rules found of its record. One that is
// the erased record's own, and not another's by now, is a source.
func (s *search) erase(ctx context.Context, f *Finding, own bool) error {
	earlier := s.erased[f.ID]
	if earlier == nil || s.clean[f.ID] {
		if held, err := s.everHeld(ctx, f); err != nil {
			return err
		} else if delete(s.clean, f.ID); !held {
			s.clean[f.ID] = true
		}
	}
	if f.Fate == Emptied || f.Fate == Detached {
		f.set = f.Rule.Set
	}
	if f.followed = earlier != nil && earlier.followed; own && !f.followed {
		f.followed, s.next = true, append(s.next, f)
	}
	if earlier != nil {
		set, followed := slices.Concat(earlier.set, f.set), f.followed
		if earlier.Fate <= f.Fate {
			f = earlier
		}
		f.set, f.followed = set, followed
	}
	if s.erased[f.ID] = f; len(s.erased)-len(s.clean)-len(s.named) > maxErased {
		return refuse("this would erase more than %s other records, which is the limit for one write: erase some of them first, with an action of their own", humanize.Comma(maxErased))
	}
	return nil
}

// everHeld reports whether the record has, or its history has, a value that its rule erases.
func (s *search) everHeld(ctx context.Context, f *Finding) (bool, error) {
	holds := func(r model.Record) bool {
		return slices.ContainsFunc(f.Rule.Set, func(a model.Assignment) bool { return !a.Field.IsBlank(r) })
	}
	if present := f.Fate != Moved && holds(f.last); present || f.Fate == Emptied && f.last[model.Version] == int64(1) {
		return present, nil
	}
	versions, err := s.log.Versions(ctx, s.tx, f.ID, f.ownerID)
	return slices.ContainsFunc(versions, holds), err
}

func refuse(format string, args ...any) error {
	return &record.Refusal{Problems: []tool.Problem{{Message: fmt.Sprintf(format, args...)}}}
}

// noteReferrers finds all that refers to erased records of m, and returns the trails of
// what once did. What a rule covers is taken out at the end.
func (s *search) noteReferrers(ctx context.Context, m *model.Model, erased []*Finding) (trails []*trail, err error) {
	ids := keySet{}
	for _, f := range erased {
		ids[f.ID] = true
	}
	for _, ref := range slices.Concat(m.ReferencedBy, s.keptRefs) {
		if len(ids) == 0 || ref.To != m || ref == ref.Model.Parent {
			continue
		}
		fate, rule := Uninstalled, &model.Erasure{Of: m, Model: ref.Model, Links: []model.Link{{Field: ref, Source: m.Field(model.ID)}}}
		if !slices.Contains(s.keptRefs, ref) {
			fate, trails = Unruled, append(trails, newTrail(rule, ids))
		}
		err := ids.eachHolder(ctx, s.tx, rule, linkField, func(r model.Record) error {
			s.noteUnruled(rule, r, fate)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return trails, nil
}

// noteUnruled takes a rule that only links.
func (s *search) noteUnruled(rule *model.Erasure, r model.Record, fate Fate) {
	if id := r[model.ID].(string); s.unruled[id] == nil {
		s.unruled[id] = &Finding{Model: rule.Model, ID: id, Fate: fate, Rule: rule}
	}
}

func (s *search) findings() (all []*Finding) {
	for id, f := range s.erased {
		if !s.clean[id] {
			all = append(all, f)
		} else if f.Fate == Emptied && s.kept[id] == nil && slices.ContainsFunc(f.Model.Stored(), func(field *model.Field) bool { return remains(field, f.last) }) {
			all = append(all, &Finding{Model: f.Model, ID: id, Fate: Unruled, Rule: f.Rule})
		}
	}
	settled := func(id string) bool { return s.erased[id] != nil && s.erased[id].Fate != Moved }
	for id, f := range s.kept {
		if !f.Rule.FindsCopies() || !settled(id) {
			all = append(all, f)
		}
	}
	for id, f := range s.unruled {
		if f.Fate == Uninstalled || !settled(id) && s.kept[id] == nil {
			all = append(all, f)
		}
	}
	return all
}
