// Package screen works out what one approver may not see of a write that was captured under
// a profile, and takes that out of its effect, its conflicts and its result.
package screen

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy"
)

// Rules are a base or a profile, with its catalog.
type Rules struct {
	Policy  *policy.Policy
	Catalog *policy.Catalog
}

// A Basis is what a write's rows were captured under. Its JSON is stored with plans.
type Basis struct {
	// Attributes are all of the proposer's, as a cascade may meet any filter.
	Attributes map[string]string `json:",omitempty"`
	// Role and Protections are as the policy had them then. Today's count for other relations.
	Role        string                       `json:",omitempty"`
	Protections map[string]policy.Protection `json:",omitempty"`
}

// BasisOf records a write to, and from, some relations.
func BasisOf(r Rules, attributes map[string]string, relations []string) Basis {
	b := Basis{Attributes: attributes, Role: r.Policy.Role(), Protections: map[string]policy.Protection{}}
	for _, relation := range relations {
		b.Protections[relation] = r.Policy.Protection(r.Catalog, relation)
	}
	return b
}

// A Write is one that is shown.
type Write struct {
	Rules
	Basis
	// Flows has one for each statement of a plan. An undo copies nothing, so it has none.
	Flows []policy.Flow
}

// A Viewer sees no more than each of their Rules allows.
type Viewer struct {
	Rules      []ViewerRules
	Attributes map[string]string
	// WayOut is a sentence on who sees what those keep back.
	WayOut string
}

// ViewerRules apply to a viewer.
type ViewerRules struct {
	Rules
	// MayRead is false for a viewer who only approves under them.
	MayRead bool
}

// A Screen is a tool.Screen.
type Screen struct {
	Write  Write
	Viewer Viewer
}

// A limit is what the viewer may not see of one relation.
type limit struct {
	// why is a clause, and is set if its rows are only counted. attribute is the viewer's that causes that, if one does.
	why, attribute string
	columns        []string
}

func (l limit) isZero() bool { return l.why == "" && len(l.columns) == 0 }

// readLimit is what the viewer could not read of a relation, as the write's rows have it.
func (s Screen) readLimit(relation string) (l limit) {
	shown, recorded := s.Write.Protections[relation]
	if !recorded {
		shown = s.Write.Policy.Protection(s.Write.Catalog, relation)
	}
	for _, rules := range s.Viewer.Rules {
		own := rules.Policy.Protection(rules.Catalog, relation)
		if why := s.whyOnlyCounted(rules.Policy, own, shown); why != "" {
			return limit{why: why}
		}
		for _, name := range s.decidingAttributes(rules.Policy, own) {
			if why := s.whyOtherRows(rules, name); why != "" {
				return limit{why: why, attribute: name}
			}
		}
		for column, mask := range own.Masks {
			if shown.Masks[column] != mask {
				l.columns = append(l.columns, column)
			}
		}
	}
	return l
}

func (s Screen) whyOnlyCounted(p *policy.Policy, own, shown policy.Protection) string {
	name := "the base policy"
	if p.Profile() != "" {
		name = "the profile " + p.Profile()
	}
	unapplied := func(filter policy.RowFilter) bool {
		return !slices.ContainsFunc(shown.Filters, func(f policy.RowFilter) bool { return f.Table == filter.Table && f.Condition == filter.Condition })
	}
	switch {
	// Of a table that it denies, a policy shows what its own views do.
	case own.Denied && (!shown.Denied || p != s.Write.Policy):
		return name + " denies you the table"
	case slices.ContainsFunc(own.Filters, unapplied), own.Tenant != "" && own.Tenant != shown.Tenant:
		return name + " lets you read only some rows of the table"
	case p.Role() != "" && p.Role() != s.Write.Role:
		return name + " has you read as another database role"
	}
	return ""
}

// decidingAttributes are those that choose a relation's rows. Row security may read a claim on any table.
func (s Screen) decidingAttributes(p *policy.Policy, own policy.Protection) []string {
	names, all := p.Claims()
	if all {
		names = slices.Concat(slices.Sorted(maps.Keys(s.Write.Attributes)), slices.Sorted(maps.Keys(s.Viewer.Attributes)))
	}
	for _, filter := range own.Filters {
		names = append(names, filter.Attributes...)
	}
	return names
}

// whyOtherRows is a clause if an attribute doesn't give the viewer the writer's rows. To lack it
// is no limit on one who only approves, unless they have it in another case, and so were meant to have it.
func (s Screen) whyOtherRows(rules ViewerRules, name string) string {
	if value := s.Viewer.Attributes[name]; value != "" {
		if value == s.Write.Attributes[name] {
			return ""
		}
		return "you have another value for the attribute `" + name + "`"
	}
	for _, other := range slices.Sorted(maps.Keys(s.Viewer.Attributes)) {
		if strings.EqualFold(other, name) {
			return "you have the attribute `" + other + "`, and not `" + name + "`"
		}
	}
	if rules.MayRead {
		return "you lack the attribute `" + name + "`"
	}
	return ""
}

// anyWithheld reports whether the viewer could not read one of the sources.
func (s Screen) anyWithheld(sources []policy.Source) bool {
	limits := map[string]limit{}
	return slices.ContainsFunc(sources, func(source policy.Source) bool {
		l, known := limits[source.Relation]
		if !known {
			l = s.readLimit(source.Relation)
			limits[source.Relation] = l
		}
		return l.why != "" || slices.Contains(l.columns, source.Column) || source.Column == "" && len(l.columns) > 0
	})
}

const whyCopied = "they may have values from what you can't read"

// copyLimit has the columns that may be given a value that the viewer could not read. Later
// statements may pass it on.
func (s Screen) copyLimit() (l limit) {
	for _, flow := range s.Write.Flows {
		if len(flow.Assigned) > 0 && (s.anyWithheld(flow.Stored) || len(flow.Stored) > 0 && !l.isZero()) {
			if l.columns = append(l.columns, flow.Assigned...); flow.ViaView {
				l.why = whyCopied
			}
		}
	}
	return l
}

// and is what either keeps back.
func (l limit) and(other limit) limit {
	return limit{cmp.Or(l.why, other.why), l.attribute, slices.Concat(l.columns, other.columns)}
}
