package policydiff

import "time"

// No profile can have these names.
const (
	base     = "(base)"
	noAccess = "(no access)"
)

// A Report is what the next policy would change.
type Report struct {
	InForce string `json:"policy_hash"`
	Next    string `json:"next_policy_hash"`

	Since    time.Time `json:"since"`
	Limit    int       `json:"limit"`
	Replayed int       `json:"replayed"`
	// Truncated says that there were more statements than Limit.
	Truncated bool `json:"truncated"`
	// Skipped counts the calls whose statement, database or sender is not known.
	Skipped int `json:"skipped"`

	// TextOnly says, for each database whose catalog could not be read, why.
	UsedCatalog bool     `json:"used_catalog"`
	TextOnly    []string `json:"text_only"`

	// Kept has the sections that the next policy leaves out, and that a POST of it would keep in force.
	Kept []string `json:"kept_by_post"`

	// Statements has the most frequent first.
	Statements []*StatementChange `json:"statements"`
	Profiles   []*ProfileChange   `json:"profiles"`
}

// Who is a person, or with a Credential one of their agents.
type Who struct {
	User       string `json:"user"`
	Credential string `json:"credential,omitempty"`
	Label      string `json:"label,omitempty"`
	Ended      bool   `json:"ended,omitempty"`
}

// A Place is a database, a profile in force there, and the one that follows it.
type Place struct {
	Database string `json:"database"`
	From     string `json:"was_profile"`
	To       string `json:"profile"`
}

// A StatementChange is the statements of one sender whose decision changes for one reason.
type StatementChange struct {
	Who
	Place
	// Was and Decision are allow, hold or deny.
	Was      string `json:"was"`
	Decision string `json:"decision"`
	Rule     string `json:"rule"`
	Reason   string `json:"reason"`
	Count    int    `json:"count"`
	// Example is the start of the newest.
	Example string `json:"example"`
}

// A ProfileChange is what those who have one profile would find under the next.
type ProfileChange struct {
	Place
	// Moved has those who would have another profile than now.
	Moved    []Who           `json:"moved"`
	Clear    []ClearColumn   `json:"clear_columns"`
	Writable []string        `json:"writable_tables"`
	Filters  []FilterChange  `json:"row_filters"`
	Settings []SettingChange `json:"settings"`
}

// A ClearColumn would be given as it is. Without a catalog, * stands for the tables or
// the columns that neither policy names.
type ClearColumn struct {
	Table  string `json:"table"`
	Column string `json:"column"`
	// Was is its mask, "withheld" or "denied".
	Was string `json:"was"`
}

// A FilterChange has a table's conditions under each policy.
type FilterChange struct {
	Table string `json:"table"`
	// Change is dropped, changed or added.
	Change string `json:"change"`
	Was    string `json:"was"`
	Now    string `json:"now"`
}

// A SettingChange is that of a key other than the tables' levels, masks and row filters.
type SettingChange struct {
	Key string `json:"key"`
	Was string `json:"was"`
	Now string `json:"now"`
}
