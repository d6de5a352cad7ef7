package terse

import (
	"regexp"
	"strings"

	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_$]*$`)

// reserved has the keywords that can't name a table or a column without quotes, in any of Postgres 13 to 18.
const reserved = " all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate collation column " +
	"concurrently constraint create cross current_catalog current_date current_role current_schema current_time current_timestamp " +
	"current_user default deferrable desc distinct do else end except false fetch for foreign freeze from full grant group having ilike " +
	"in initially inner intersect into is isnull join lateral leading left like limit localtime localtimestamp natural not notnull null " +
	"offset on only or order outer overlaps placing primary references returning right select session_user similar some symmetric " +
	"system_user table tablesample then to trailing true union unique user using variadic verbose when where window with "

// Name spells a name as a statement must: in quotes only if it needs them.
func Name(name string) string {
	if plainName.MatchString(name) && !strings.Contains(reserved, " "+name+" ") {
		return name
	}
	return sqlquote.Identifier(name)
}

// SchemaLabel is the schema as SQL spells it, after the database if the call named none.
func (e Entry) SchemaLabel() string {
	if e.Database == "" {
		return Name(e.Schema)
	}
	return e.Database + ": " + Name(e.Schema)
}

// Label is SchemaLabel, and the table as SQL spells it.
func (e Entry) Label() string { return e.SchemaLabel() + "." + Name(e.Name.Name) }

// SharesSchema reports whether two tables have one SchemaLabel.
func (e Entry) SharesSchema(other Entry) bool {
	return e.Database == other.Database && e.Schema == other.Schema
}

// CutDatabase returns what follows a database's name in a label, if it starts with that and has more.
func CutDatabase(label, database string) (rest string, found bool) {
	rest, found = strings.CutPrefix(label, database+":")
	rest = strings.TrimPrefix(rest, " ")
	return rest, found && rest != ""
}

func list(names []string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = Name(name)
	}
	return "(" + strings.Join(spelled, ", ") + ")"
}

// shortTypes gives the spellings that Postgres takes too.
var shortTypes = strings.NewReplacer(
	"character varying", "varchar", "character(", "char(", "timestamp with time zone", "timestamptz", " without time zone", "",
)
