package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/screen"
	"github.com/gatehouse/gatehouse/policy"
)

// Screen implements tool.Screener.
func (p *Provider) Screen(ctx context.Context, viewer tool.Caller, w tool.Screened) (tool.Screen, error) {
	var undone writtenBy
	if w.Effect == nil {
		if err := json.Unmarshal(w.Images, &undone); err != nil {
			return nil, fmt.Errorf("read the images of a write: %w", err)
		}
		w.Database, w.Profile = undone.Database, undone.Profile
	}
	a, err := p.refresh(ctx)
	if err != nil {
		return nil, err
	}
	base := a.database(w.Database)
	switch {
	case w.Profile == "" && !slices.ContainsFunc(a.databases, (*database).variesByPerson):
		return nil, nil
	case base == nil:
		return nil, &tool.Error{Class: tool.ClassConflict, Message: "the policy no longer has the database " + w.Database}
	case base.profile(w.Profile) == nil:
		return nil, &tool.Error{Class: tool.ClassConflict, Message: "the policy no longer has the profile " + w.Profile}
	}
	db := base.profile(w.Profile)
	var s screen.Screen
	if s.Write.Rules, err = db.rules(ctx); err != nil {
		return nil, err
	} else if s.Viewer, err = base.viewerOf(ctx, viewer, db); err != nil {
		return nil, err
	} else if w.Effect == nil {
		// An undo reads its rows afresh, under today's rules.
		s.Write.Basis = screen.BasisOf(s.Write.Rules, undone.Attributes, nil)
		return s, nil
	}
	s.Write, err = writeOf(s.Write.Rules, w.Effect)
	return s, err
}

// variesByPerson reports whether two people can have other rules for a base's database.
func (db *database) variesByPerson() bool { return len(db.profiles) > 0 || db.policy.ReadsAttributes() }

func (db *database) rules(ctx context.Context) (screen.Rules, error) {
	snapshot, err := db.catalog.Get(ctx)
	if err != nil {
		return screen.Rules{}, &tool.Error{Class: tool.ClassUnavailable, Message: "the database's catalog could not be read to tell what you may see"}
	}
	return screen.Rules{Policy: db.policy, Catalog: snapshot.Catalog}, nil
}

// viewerOf gives a person the rules of a base under which they see a write that ran under written.
func (db *database) viewerOf(ctx context.Context, person tool.Caller, written *database) (screen.Viewer, error) {
	viewer, under, profile := screen.Viewer{Attributes: person.Attributes}, []*database{db}, written.policy.Profile()
	viewer.WayOut = "The policy has changed since this was proposed."
	if profile != "" && person.Holds(readGroupOf(profile), writeGroupOf(profile), approverGroupOf(profile)) {
		under = []*database{written}
	} else if own := db.under(person); own != nil && own != db {
		under = append(under, own)
		viewer.WayOut = "An approver in " + groupApprover + " who doesn't hold " + strings.Join(own.readers, " or ") + " would see it."
	}
	if !slices.Contains(under, written) {
		viewer.WayOut = "The group " + approverGroupOf(profile) + " would show it."
	}
	for _, each := range under {
		rules, err := each.rules(ctx)
		if err != nil {
			return viewer, err
		}
		viewer.Rules = append(viewer.Rules, screen.ViewerRules{Rules: rules, MayRead: each.mayRead(person)})
	}
	return viewer, nil
}

// writeOf reads a plan's effect.
func writeOf(rules screen.Rules, e *tool.Effect) (screen.Write, error) {
	w, statements := screen.Write{Rules: rules}, e.Statements
	if statements == nil {
		statements = []tool.Statement{{Text: e.Statement}}
	}
	var relations []string
	for _, st := range statements {
		flow, err := rules.Catalog.Flow(st.Text)
		if err != nil {
			// The parser's words may quote the statement.
			return w, &tool.Error{Class: tool.ClassConflict, Message: "its statement could not be read to tell what you may see"}
		}
		w.Flows, relations = append(w.Flows, flow), append(relations, flow.Relations...)
	}
	if e.Basis != nil {
		return w, json.Unmarshal(e.Basis, &w.Basis)
	}
	// A plan without one was made before there were row filters.
	for _, table := range e.Tables {
		relations = append(relations, table.Table)
	}
	w.Basis = screen.BasisOf(rules, nil, relations)
	for relation, protection := range w.Protections {
		w.Protections[relation] = policy.Protection{Denied: protection.Denied, Masks: protection.Masks, Tenant: protection.Tenant}
	}
	return w, nil
}

// basis is the Basis of a change set's effect.
func (s *changeSet) basis(steps []capture.Step) ([]byte, error) {
	relations := s.tables()
	for _, c := range capture.Changes(steps) {
		relations = append(relations, c.Table.String())
	}
	return json.Marshal(screen.BasisOf(screen.Rules{Policy: s.db.policy, Catalog: s.statements[0].snapshot.Catalog}, s.caller.Attributes, relations))
}
