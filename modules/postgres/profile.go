package postgres

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// under returns a base as one caller has it: under the first profile whose group it
// holds, or else under the base itself. It is nil if the caller may not use the database.
func (db *database) under(c tool.Caller) *database {
	if db == nil {
		return nil
	}
	for _, profile := range db.profiles {
		if profile.mayRead(c) {
			return profile
		}
	}
	if db.mayRead(c) {
		return db
	}
	return nil
}

// withProfiles has a base, and then its profiles.
func (db *database) withProfiles() []*database { return append([]*database{db}, db.profiles...) }

// profile finds one of a base by its name, and the base itself by none.
func (db *database) profile(name string) *database {
	all := db.withProfiles()
	if i := slices.IndexFunc(all, func(p *database) bool { return p.policy.Profile() == name }); i >= 0 {
		return all[i]
	}
	return nil
}

// everyProfile has each database under its base and under each profile.
func (a *activePolicy) everyProfile() (all []*database) {
	for _, db := range a.databases {
		all = append(all, db.withProfiles()...)
	}
	return all
}
