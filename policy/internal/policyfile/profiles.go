package policyfile

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

// A Profile is an entry of `profiles:`, with the sections that it inherits filled in.
type Profile struct {
	Name  string
	Rules Rules

	line int
}

// withProfiles reads the sections of one database.
func (d *decoder) withProfiles(sections yamltree.Mapping) Database {
	list, _ := sections.Get("profiles")
	base := without(sections, "profiles")
	database := Database{Rules: d.rules(base, "profiles")}
	for _, item := range d.list(list, "[{name: support}]") {
		item.Key = "profiles[]"
		own := d.mapping(item)
		name, given := own.Get("name")
		if !given {
			name.Line = item.Line
		}
		d.checkReplacements(own, base)
		profile := Profile{Rules: d.rules(without(own, "name").Over(base), "name"), line: name.Line}
		profile.Rules.DropsDefaultDeny = database.Rules.DefaultLevel == Deny && omitsDefault(own)
		if profile.Name, _ = name.Value.(string); !groupPart.MatchString(profile.Name) {
			d.fail(name, "a profile needs a `name`: a letter, then up to 62 letters, digits, `_` or `-`")
			continue
		}
		database.Profiles = append(database.Profiles, profile)
	}
	return database
}

func omitsDefault(sections yamltree.Mapping) bool {
	access, given := sections.Get("table_access")
	keys, _ := access.Value.(yamltree.Mapping)
	_, hasDefault := keys.Get("default")
	return given && !hasDefault
}

// checkReplacements refuses a key with nothing under it. It looks as if it changed
// nothing, and would drop the base's denials, masks or filters.
func (d *decoder) checkReplacements(own, base yamltree.Mapping) {
	for _, n := range own {
		if replaced, _ := base.Get(n.Key); n.Value == nil && replaced.Value != nil {
			d.fail(n, "`%s` has nothing under it: leave it out to inherit the base's, or write what replaces that, such as {}", n.Key)
		}
	}
}

func without(sections yamltree.Mapping, key string) yamltree.Mapping {
	return slices.DeleteFunc(slices.Clone(sections), func(n yamltree.Node) bool { return n.Key == key })
}

// checkProfileNames keeps the groups sql.NAME.read of all profiles and databases apart.
func (d *decoder) checkProfileNames(databases []Database) {
	taken := map[string]string{}
	for _, database := range databases {
		taken[strings.ToLower(database.Name)] = "a database"
	}
	for _, database := range databases {
		for _, profile := range database.Profiles {
			key := strings.ToLower(profile.Name)
			if owner := taken[key]; owner != "" {
				d.fail(yamltree.Node{Line: profile.line}, "the profile `%s` has the name of %s, and each needs its own group sql.%[1]s.read", profile.Name, owner)
			} else if taken[key] = "another profile"; database.Name != DefaultDatabase {
				taken[key] = "a profile of the database `" + database.Name + "`"
			}
		}
	}
}
