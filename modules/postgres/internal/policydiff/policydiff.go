// Package policydiff tells an operator what a new policy would change: for the statements
// in the audit log, and for the columns and rows that each profile shows. It runs nothing.
package policydiff

import (
	"context"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store"
)

// A Request has two policies, whose databases have their URLs filled in.
type Request struct {
	InForce, Next *policy.File
	Tenant        string

	// The newest Limit statements since Since are replayed.
	Since time.Time
	Limit int

	// Senders lists every person and agent, each time in the same order, with the rights
	// that they would have if this catalog were offered.
	Senders func(*tool.Catalog) []Sender
}

// A Sender is a person, or one of their agents.
type Sender struct {
	tool.Caller
	Label string
	// Ended says that it can't call now.
	Ended bool
}

// A Side is one policy, as the provider would enforce it.
type Side struct {
	Offered   *tool.Catalog
	Databases []*Database
}

// A Database is one of a Side's.
type Database struct {
	Name, URL string
	// Profiles starts with the base.
	Profiles []*Profile
	// Choose returns nil for a caller that may not use the database.
	Choose func(tool.Caller) *Profile
	// Unread is why its catalog is not known.
	Unread error
}

// A Profile is a base too. It has no Catalog and no Tables if those are not known.
type Profile struct {
	Policy     *policy.Policy
	Catalog    *policy.Catalog
	Tables     []*policy.Relation
	MayWrite   func(tool.Caller) bool
	WhyNoWrite func(tool.Caller) string
}

// Compare reads the audit log, and nothing else.
func Compare(ctx context.Context, log store.Reader, r Request, before, after Side) (Report, error) {
	report := Report{
		InForce: r.InForce.Hash, Next: r.Next.Hash, Since: r.Since.UTC().Truncate(time.Second), Limit: r.Limit,
		Kept: r.InForce.Kept(r.Next.Text), TextOnly: []string{}, Statements: []*StatementChange{}, Profiles: []*ProfileChange{},
	}
	was, now := r.Senders(before.Offered), r.Senders(after.Offered)
	senders := make([]sender, len(was))
	for i, s := range was {
		senders[i] = sender{Who{s.User, s.Credential, s.Label, s.Ended}, s.Caller, now[i].Caller}
	}
	pairs := pairUp(before.Databases, after.Databases)
	for _, p := range pairs {
		if unread := p.unread(); unread != nil {
			report.TextOnly = append(report.TextOnly, "database "+p.name()+": "+unread.Error())
		}
		report.Profiles = append(report.Profiles, p.profileChanges(senders)...)
	}
	report.UsedCatalog = len(report.TextOnly) == 0
	err := newReplay(&report, pairs, senders, r.Tenant).run(ctx, log)
	return report, err
}

// A sender has its rights under each policy, as the groups that exist differ.
type sender struct {
	Who
	before, after tool.Caller
}

// A pair is one database under both policies. A side is nil if its policy lacks the database.
type pair struct{ before, after *Database }

// pairUp goes by name. A database that is left over was renamed if it keeps its URL.
func pairUp(before, after []*Database) []pair {
	pairs, left := make([]pair, len(before)), slices.Clone(after)
	for _, same := range []func(a, b *Database) bool{
		func(a, b *Database) bool { return a.Name == b.Name },
		func(a, b *Database) bool { return a.URL == b.URL || len(before) == 1 && len(after) == 1 },
	} {
		for i, d := range before {
			pairs[i].before = d
			if j := slices.IndexFunc(left, func(next *Database) bool { return same(d, next) }); j >= 0 && pairs[i].after == nil {
				pairs[i].after = left[j]
				left = slices.Delete(left, j, j+1)
			}
		}
	}
	for _, d := range left {
		pairs = append(pairs, pair{after: d})
	}
	return pairs
}

func (p pair) name() string {
	if p.after != nil {
		return p.after.Name
	}
	return p.before.Name
}

func (p pair) unread() error {
	for _, d := range []*Database{p.before, p.after} {
		if d != nil && d.Unread != nil {
			return d.Unread
		}
	}
	return nil
}

// A move is from a profile in force to one of the next policy. Nil is no access.
type move struct{ from, to *Profile }

func (p pair) moveOf(s sender) (m move) {
	if p.before != nil {
		m.from = p.before.Choose(s.before)
	}
	if p.after != nil {
		m.to = p.after.Choose(s.after)
	}
	return m
}

func (p pair) place(m move) Place { return Place{p.name(), m.from.name(), m.to.name()} }

func (p *Profile) name() string {
	switch {
	case p == nil:
		return noAccess
	case p.Policy.Profile() == "":
		return base
	}
	return p.Policy.Profile()
}
