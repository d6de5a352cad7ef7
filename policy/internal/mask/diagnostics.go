package mask

import (
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/builtin"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// The transforms of `diagnostics: true`, which no policy file can name.
const (
	// SessionText withholds what a session runs.
	SessionText Kind = "withheld"
	// StatementText shows a statement without its comments, if it has no literal.
	StatementText Kind = "withheld-if-literals"
	// SettingValue is for pg_settings, and shows only that of a tuning setting.
	SettingValue Kind = "withheld-unless-tuning"
)

const (
	withheldText = "'[withheld]'"

	// unprivileged is Postgres's own marker, which tells that the role lacks a right.
	unprivileged = "'<insufficient privilege>'"
)

// These are Postgres's regular expressions. A text is lexed rightly up to its first string or
// nested comment, whose opening then stays in it, and is a literalMark.
const (
	nameOrComment = `("[^"]*")|--[^\n\r]*|/\*(?:[^*/]|\*(?!/)|/(?!\*))*\*/`
	// notLiteral has what Postgres leaves in a normalised statement, and is no value.
	notLiteral = `\mis\s+(?:not\s+)?(?:true|false)\M|\m(?:order|group)\s+by(?:[\s,]+\d\d?(?:\s+(?:asc|desc))?(?=\s*(?:[,)]|$|\m(?:order|limit|having|offset)\M)))+`
	// Utility statements are left out, as a bare word can be a value in them.
	knownVerb   = `^[\s(]*(?:select|insert|update|delete|merge|with|values|table|begin|commit|rollback)\M`
	literalMark = `['"]|/\*|\$(?!\d)|(?<![[:alnum:]_$])\d|\m(?:true|false)\M`
)

// diagnostic gives the SQL of a column under one of these transforms. table is quoted.
func (t Transform) diagnostic(table, value string) (sql string, ok bool) {
	shownIf, shown := call("texteq", value, unprivileged)+" OR "+call("texteq", value, "''"), value
	switch t.Kind {
	case SessionText:
	case StatementText:
		code := replaceAll(replaceAll(value, nameOrComment, " "), notLiteral, " ")
		shownIf += " OR " + call("texticregexeq", code, sqlquote.Literal(knownVerb)) + " AND " + call("texticregexne", code, sqlquote.Literal(literalMark))
		shown = replaceAll(value, nameOrComment, `\1`)
	case SettingValue:
		shownIf = table + ".name OPERATOR(pg_catalog.=) ANY (" + cast("'{"+strings.Join(builtin.TuningSettings(), ",")+"}'", "text[]") + ")"
	default:
		return "", false
	}
	return "CASE WHEN " + value + " IS NULL OR " + shownIf + " THEN " + shown + " ELSE " + withheldText + " END", true
}

func replaceAll(text, pattern, with string) string {
	return call("regexp_replace", text, sqlquote.Literal(pattern), sqlquote.Literal(with), "'gi'")
}
