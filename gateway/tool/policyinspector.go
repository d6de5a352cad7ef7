package tool

import "context"

// A PolicyInspector is a PolicyTester whose policy differs between callers, and can be
// shown. The console asks a PolicyTester whether it is one.
type PolicyInspector interface {
	PolicyTester

	// Profiles has each database's base, and then its profiles in the order in which they are chosen.
	Profiles(ctx context.Context) ([]Profile, error)

	// Tables has those of a profile's database, by name.
	Tables(ctx context.Context, database, profile string) ([]PolicyTable, error)

	// TryAs is Try for a chosen sender.
	TryAs(ctx context.Context, request TryRequest) (Verdict, error)
}

// A Profile is the rules that some callers have in one database.
type Profile struct {
	// Name is empty for the base, which serves those who hold no group of a profile.
	Database, Name string

	// Groups are those that choose it, or let their holders approve its writes.
	Groups []string

	// Settings are what it says of the database as a whole.
	Settings []PolicySetting
}

// A PolicySetting is in words, for a person.
type PolicySetting struct{ Label, Value string }

// A PolicyTable is a table or a view under one Profile.
type PolicyTable struct {
	// Kind is empty for a plain table.
	Name, Kind string

	// Level is deny, read or read_write.
	Level string

	Filters []PolicyFilter
	Columns []PolicyColumn
}

// A PolicyFilter is a condition on the rows of Table, which may be beneath a view.
type PolicyFilter struct{ Table, Condition string }

// A PolicyColumn is a column under one Profile.
type PolicyColumn struct {
	Name string

	// Mask is empty if its values are given as they are.
	Mask string

	// Unreviewed says that it looks personal, and that the policy has no word on it.
	Unreviewed bool
}

// A TryRequest is a statement and its sender.
type TryRequest struct {
	// Database may be empty if there is only one, or beside a Profile.
	Database, Statement string

	// Caller has the profile that its groups choose. Without one, the sender may write
	// under Profile, and its attributes are not known.
	Caller  *Caller
	Profile string
}
