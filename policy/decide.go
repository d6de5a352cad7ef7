package policy

import "errors"

var errUnfinished = errors.New("policy files are not read yet")

// Decide judges one statement. It must then run under the catalog's search
// path, standard_conforming_strings=on and client_encoding=UTF8.
func (p *Policy) Decide(catalog *Catalog, req Request) Verdict {
	return Verdict{Rule: RuleParseError, LogSQL: req.SQL}
}

// Level is the effective level of one relation, as Decide would apply it.
func (p *Policy) Level(catalog *Catalog, name Name) Level {
	return Deny
}
