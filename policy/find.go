package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Find returns a database, with a profile's Policy in place of its base if one is named.
// The only database needs no name, nor does that of a profile. An error lists the names.
func (f *File) Find(database, profile string) (Database, error) {
	var databases, profiles []string
	for _, d := range f.Databases {
		if databases = append(databases, d.Name); database != "" && database != d.Name {
			continue
		} else if profile == "" && (database != "" || len(f.Databases) == 1) {
			return d, nil
		}
		for _, p := range d.Policy.profiles {
			if profiles = append(profiles, p.profile); p.profile == profile {
				d.Policy = p
				return d, nil
			}
		}
	}
	owner := "the policy"
	if database != "" && len(databases) > 1 {
		owner = "the database " + database
	}
	switch {
	case database == "" && profile == "":
		return Database{}, fmt.Errorf("name the database: use one of %s", strings.Join(databases, ", "))
	case database != "" && !slices.Contains(databases, database):
		return Database{}, fmt.Errorf("unknown database %q: use one of %s", database, strings.Join(databases, ", "))
	case len(profiles) == 0:
		return Database{}, fmt.Errorf("unknown profile %q: %s has none", profile, owner)
	}
	return Database{}, fmt.Errorf("unknown profile %q: %s has %s", profile, owner, strings.Join(profiles, ", "))
}

// NamedTables has the tables that the policy gives a level, a mask or a row filter, in no
// order and maybe twice. They are all that is known of a database without its catalog.
func (p *Policy) NamedTables() (names []Name) {
	var none *Catalog
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(p.rules.Tables)), maps.Keys(p.rules.RowFilters)) {
		if schema, table, qualified := strings.Cut(key, "."); qualified {
			names = append(names, Name{schema, table})
		} else {
			names = append(names, none.resolve(Name{Name: key}))
		}
	}
	for _, m := range p.rules.Masks {
		names = append(names, none.resolve(Name{m.Schema, m.Table}))
	}
	return names
}
