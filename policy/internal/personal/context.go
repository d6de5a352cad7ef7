package personal

import (
	"slices"
	"strings"
)

// A context is what a table's name and its columns say about each of them.
type context struct {
	// subject is the table's name, up to the word for what a row is.
	subject words
	// ofPeople and ofAddresses say what a row is.
	ofPeople, ofAddresses bool
	// hasAddress says that a town or a country in a row is a person's, and
	// hasTown that there is one, or a postal code.
	hasAddress, hasTown bool
	hasEmail            bool
}

func contextOf(table words, fields []field) context {
	c := context{subject: table.without(parts)}
	// has counts the kinds that need no context, and own those that no other word qualifies.
	has, own := map[Kind]bool{}, map[Kind]bool{}
	for _, f := range fields {
		r, before := match(f.words)
		if !f.canHold(r.kind) {
			continue
		}
		c.hasTown = c.hasTown || r.kind == Postcode || r.kind == Locality && r.needs == address
		if r.needs <= noThing && !before.mentions(things) {
			has[r.kind] = true
			own[r.kind] = own[r.kind] || before.onlyVariants() && !f.words.endsIn(weakNames)
		}
	}
	ofThings := c.subject.endsIn(things)
	c.hasEmail, c.ofAddresses = own[Email], c.subject.endsIn(addressRoles)
	c.ofPeople = c.subject.endsIn(people) || !ofThings && own[Email] || !c.subject.endsIn(deals) && (own[Name] || own[Birth])
	c.hasAddress = c.ofPeople || c.ofAddresses ||
		c.subject.endsIn(places) && table.mentions(people) ||
		(has[Street] || has[Postcode]) && (table.mentions(people) || table.mentions(deals)) ||
		has[Street] && has[Postcode] && !ofThings
	return c
}

// match finds the rule with the longest term for a name, and the words before that
// term. The kind is empty if there is none.
func match(name words) (rule, words) {
	if len(name) > 1 && flags.has(name[0]) {
		return rule{}, nil
	}
	for ; len(name) > 0; name = name[:len(name)-1] {
		for i := max(0, len(name)-longestTerm); i < len(name); i++ {
			term := strings.Join(name[i:], "")
			if at := slices.IndexFunc(rules, func(r rule) bool { return r.terms.has(term) }); at >= 0 {
				return rules[at], name[:i]
			}
		}
		if !forms.has(name[len(name)-1]) {
			break
		}
	}
	return rule{}, nil
}

// fill gives a kind to each field that has none yet and looks personal.
func (c context) fill(kinds []Kind, fields []field) {
	for i, f := range fields {
		if kind := c.kind(f); kinds[i] == "" && f.canHold(kind) {
			kinds[i] = kind
		}
	}
}

func (c context) kind(f field) Kind {
	for _, l := range listings {
		if c.subject.endsIn(l.tables) && f.words.is(l.columns) {
			return l.kind
		}
	}
	switch r, before := match(f.words); {
	case r.kind != "" && c.meets(r, before):
		return r.kind
	case f.class == inet && !f.words.mentions(things):
		return Network
	case c.subject.endsIn(messages) && f.words.is(parties):
		return Contact
	case c.hasEmail && f.words.is(writers):
		return Name
	}
	return ""
}

func (c context) meets(r rule, before words) bool {
	owner := before.without(variants)
	ofPerson, ofThing := owner.endsIn(people), owner.endsIn(things)
	inAddress := before.mentions(addressRoles) && !ofThing
	switch r.needs {
	case noThing:
		// A table of products has their full names, and an order the buyer's address.
		return !ofThing && (r.kind != Name || ofPerson || c.ofPeople || !c.subject.endsIn(things) || c.subject.endsIn(deals)) || owner.endsIn(deals)
	case person:
		return ofPerson || c.ofPeople && !ofThing
	case personsOwn:
		if r.kind == Name && (before.endsIn(addressRoles) || c.ofAddresses && before.onlyVariants()) {
			return true
		}
		return ofPerson || c.ofPeople && !c.ofAddresses && before.onlyVariants()
	case address:
		return inAddress || ofPerson || c.hasAddress && !ofThing
	case fullAddress:
		return (c.hasTown || c.ofAddresses) && (inAddress || ofPerson || c.hasAddress && before.onlyVariants()) || before.endsIn(postal)
	default:
		return true
	}
}

func (w words) onlyVariants() bool {
	return !slices.ContainsFunc(w, func(word string) bool { return !variants.has(word) })
}
