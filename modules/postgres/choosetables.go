package postgres

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/nearest"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/search"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/terse"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
)

const (
	defaultMatches = 8
	maxMatches     = 100
	// runnersUp are the matches past the limit that an answer names.
	runnersUp = 10
	// maxCorrected is the most wrong names that get the nearest ones, as each is compared with every table.
	maxCorrected = 5
)

// A tableChooser picks the tables for one call of describe_schema.
type tableChooser struct {
	schemaQuestion
	caller tool.Caller
	views  []*schemaView
	// labelled says that the call named no database, so that each table must.
	labelled bool
}

// choose has the named tables and then the matches, or with neither asked for, all.
func (c tableChooser) choose() terse.Answer {
	var a terse.Answer
	entries, limit := c.named(&a), c.Limit
	switch {
	case c.Text != "":
		limit = min(cmp.Or(limit, len(entries)+defaultMatches), len(entries)+maxMatches)
		a.Searched, entries = len(entries) <= limit, appendNew(entries, c.matches(limit+runnersUp)...)
	case len(c.Tables) == 0:
		entries = c.all()
	}
	limit = min(cmp.Or(limit, len(entries)), len(entries))
	if a.Tables, a.Others = entries[:limit], entries[limit:]; len(entries) == 0 {
		a.Advice = c.advice()
	}
	return a
}

func (c tableChooser) entry(v *schemaView, t *visible.Table) terse.Entry {
	e := terse.Entry{Table: t, Joins: v.joins[t], Access: v.db.levelFor(t.Level, v.overview.Snapshot, c.caller)}
	if c.labelled {
		e.Database = v.db.name
	}
	return e
}

func appendNew(entries []terse.Entry, more ...terse.Entry) []terse.Entry {
	for _, e := range more {
		if !slices.ContainsFunc(entries, func(other terse.Entry) bool { return other.Table == e.Table }) {
			entries = append(entries, e)
		}
	}
	return entries
}

// schemaIn is empty for all schemas.
func (c tableChooser) schemaIn(v *schemaView) string {
	if c.Schema == "" {
		return ""
	}
	schema, found := v.Schema(c.Schema)
	if rest, labelled := terse.CutDatabase(c.Schema, v.db.name); labelled && !found {
		schema, _ = v.Schema(rest)
	}
	return schema
}

func (c tableChooser) find(v *schemaView, name string) []*visible.Table {
	schema := c.schemaIn(v)
	found := v.Find(name, schema)
	if rest, labelled := terse.CutDatabase(name, v.db.name); labelled {
		found = append(found, v.Find(rest, schema)...)
	}
	return found
}

// named notes in a the names that mean no table, which a denied one doesn't either.
func (c tableChooser) named(a *terse.Answer) (entries []terse.Entry) {
	for _, name := range c.Tables {
		var found []terse.Entry
		for _, v := range c.views {
			for _, t := range c.find(v, name) {
				found = append(found, c.entry(v, t))
			}
		}
		if entries = appendNew(entries, found...); len(found) > 0 {
			continue
		}
		missing := terse.NotFound{Name: name}
		if len(a.NotFound) < maxCorrected {
			everywhere := c
			everywhere.Schema = ""
			near := nearest.To(name[strings.LastIndexAny(name, ".:")+1:], everywhere.all(), func(e terse.Entry) string { return e.Name.Name })
			for _, e := range near[:min(len(near), maxSuggestions)] {
				missing.Nearest = append(missing.Nearest, e.Label())
			}
		}
		a.NotFound = append(a.NotFound, missing)
	}
	return entries
}

func (c tableChooser) all() (entries []terse.Entry) {
	for _, v := range c.views {
		schema := c.schemaIn(v)
		for _, t := range v.Tables {
			if !t.Partition && (schema == "" || t.Schema == schema) {
				entries = append(entries, c.entry(v, t))
			}
		}
	}
	return entries
}

func (c tableChooser) matches(limit int) (entries []terse.Entry) {
	scopes := make([]search.Scope, len(c.views))
	for i, v := range c.views {
		scopes[i] = search.Scope{Index: v.index(), Schema: c.schemaIn(v)}
	}
	for _, hit := range search.Search(c.Text, limit, scopes...) {
		entries = append(entries, c.entry(c.views[hit.Scope], hit.Table))
	}
	return entries
}

// advice says why there is no table.
func (c tableChooser) advice() string {
	const maxSchemas = 30
	switch inScope := len(c.all()); {
	case inScope > 0 && c.Text != "":
		return "No name, comment or note has these words. Try others, or leave out text for every table."
	case inScope > 0:
		return "No table that you may read has such a name. Search with text."
	}
	var schemas []string
	c.Schema = ""
	all := c.all()
	for i, e := range all {
		if len(schemas) < maxSchemas && (i == 0 || !e.SharesSchema(all[i-1])) {
			schemas = append(schemas, e.SchemaLabel())
		}
	}
	if len(schemas) == 0 {
		return "There is no table that you may read."
	}
	return "That schema has no table that you may read. These have: " + strings.Join(schemas, ", ") + "."
}
