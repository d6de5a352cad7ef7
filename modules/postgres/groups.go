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

func readGroupOf(database string) string  { return "sql." + database + ".read" }
func writeGroupOf(database string) string { return "sql." + database + ".write" }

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
	return append([]tool.Group{read, write, approver}, single...)
}

// readable lists the databases that a caller may use.
func (a *activePolicy) readable(c tool.Caller) []*database {
	var databases []*database
	for _, db := range a.databases {
		if db.mayRead(c) {
			databases = append(databases, db)
		}
	}
	return databases
}

// whyNoWrite names each cause for which mayWrite is false.
func (db *database) whyNoWrite(c tool.Caller) string {
	const readOnly = "It was made read-only: to write, its owner must connect the app again, or make a new token, with Read-only off."
	switch {
	case !c.ReadOnly:
		return "Writing " + c.Needs(db.writers...) + "."
	case c.Holds(db.writers...):
		return readOnly
	default:
		return readOnly + " Writing also " + c.Needs(db.writers...) + "."
	}
}
