package postgres

import (
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/policy"
)

const (
	groupRead     = "sql.read"
	groupWrite    = "sql.write"
	groupApprover = "sql.approver"
)

// These take the name of a database or a profile.
func readGroupOf(name string) string     { return "sql." + name + ".read" }
func writeGroupOf(name string) string    { return "sql." + name + ".write" }
func approverGroupOf(name string) string { return "sql." + name + ".approver" }

// groups has the general groups even with no database, so that rights can
// be given before one is set up.
func (a *activePolicy) groups() []tool.Group {
	read := tool.Group{Name: groupRead, Description: "Read every SQL database, as far as the policy allows"}
	write := tool.Group{
		Name: groupWrite, Description: "Read and change every SQL database, as far as the policy allows",
		Includes: []string{groupRead},
	}
	var single []tool.Group
	for _, db := range a.databases {
		if db.name == policy.DefaultDatabase {
			continue
		}
		r, w := readGroupOf(db.name), writeGroupOf(db.name)
		read.Includes = append(read.Includes, r)
		write.Includes = append(write.Includes, r, w)
		single = append(single,
			tool.Group{Name: r, Description: "Read the database " + db.name + ", as far as the policy allows"},
			tool.Group{
				Name: w, Description: "Read and change the database " + db.name + ", as far as the policy allows",
				Includes: []string{r},
			})
	}
	approver := tool.Group{Name: groupApprover, Description: "See and decide the held writes to every SQL database"}
	for _, db := range a.databases {
		for _, profile := range db.profiles {
			single = append(single, profile.profileGroups()...)
		}
	}
	return append([]tool.Group{read, write, approver}, single...)
}

// profileGroups are included by no general group, as holding one chooses the profile.
func (db *database) profileGroups() []tool.Group {
	name, where, replaced := db.policy.Profile(), "the database", groupRead+" and "+groupWrite
	if db.name != policy.DefaultDatabase {
		where, replaced = where+" "+db.name, groupRead+", "+groupWrite+" and the database's own groups"
	}
	note := "Profiles of " + where + ", in the order of the policy file. Only the first one ticked to read or change counts, " +
		"and there it replaces " + replaced + "."
	where += " under the profile " + name
	return []tool.Group{
		{Name: readGroupOf(name), Description: "Read " + where, ByName: true, Note: note},
		{Name: writeGroupOf(name), Description: "Read and change " + where, Includes: []string{readGroupOf(name)}, ByName: true, Note: note},
		{Name: approverGroupOf(name), Description: "See and decide the held writes to " + where, ByName: true, Note: note},
	}
}

// readable lists the databases that a caller may use, each under its profile.
func (a *activePolicy) readable(c tool.Caller) []*database {
	var databases []*database
	for _, db := range a.databases {
		if db := db.under(c); db != nil {
			databases = append(databases, db)
		}
	}
	return databases
}

// whyNoWrite names each cause for which mayWrite is false.
func (db *database) whyNoWrite(c tool.Caller) string {
	const readOnly = "It was made read-only: to write, its owner must connect the app again, or make a new token, with Read-only off."
	switch profile := db.policy.Profile(); {
	case !c.ReadOnly && profile != "":
		return "It runs under the profile " + profile + ", where writing " + c.Needs(db.writers...) + "."
	case !c.ReadOnly:
		return "Writing " + c.Needs(db.writers...) + "."
	case c.Holds(db.writers...):
		return readOnly
	default:
		return readOnly + " Writing also " + c.Needs(db.writers...) + "."
	}
}
