package postgres

import (
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/policy"
)

// Profiles implements tool.PolicyInspector.
func (p *Provider) Profiles(ctx context.Context) (profiles []tool.Profile, err error) {
	a, err := p.usablePolicy(ctx)
	if err != nil {
		return nil, forPerson(err)
	}
	for _, db := range a.everyProfile() {
		profiles = append(profiles, tool.Profile{
			Database: db.name, Name: db.policy.Profile(), Groups: slices.Concat(db.readers, db.writers, db.approvers), Settings: settingsOf(db.policy),
		})
	}
	return profiles, nil
}

// settingsOf leaves out those that a policy has if it says nothing.
func settingsOf(p *policy.Policy) []tool.PolicySetting {
	settings := []tool.PolicySetting{{Label: "table_access.default", Value: string(p.DefaultLevel())}}
	usual := policy.Default().Databases[0].Policy.Summary()
	for _, setting := range p.Summary() {
		if !slices.Contains(usual, setting) {
			settings = append(settings, tool.PolicySetting{Label: setting.Key, Value: setting.Value})
		}
	}
	return settings
}

var kindNames = map[policy.Kind]string{
	policy.KindPartitionedTable: "partitioned table", policy.KindForeignTable: "foreign table",
	policy.KindView: "view", policy.KindMaterializedView: "materialized view",
}

// Tables implements tool.PolicyInspector. It reads the catalog anew, so that a column shows as soon as it exists.
func (p *Provider) Tables(ctx context.Context, database, profile string) ([]tool.PolicyTable, error) {
	_, db, err := p.namedDatabase(ctx, database, profile)
	if err != nil {
		return nil, forPerson(err)
	}
	s, err := db.catalog.Reload(ctx)
	if problem := db.problemOf(err); problem != nil {
		return nil, &tool.Error{Class: tool.ClassUnavailable, Message: "The database's tables could not be read. " + problem.Message}
	} else if err != nil {
		return nil, err
	}
	unreviewed := map[string]bool{}
	for _, c := range db.policy.Unreviewed(s.Catalog) {
		unreviewed[c.Table.String()+"."+c.Column] = true
	}
	var tables []tool.PolicyTable
	for _, r := range s.Tables() {
		name := policy.Name{Schema: r.Schema, Name: r.Name}
		table := tool.PolicyTable{Name: name.String(), Kind: kindNames[r.Kind], Level: string(db.policy.Level(s.Catalog, name))}
		for _, f := range db.policy.RowFilters(s.Catalog, name) {
			table.Filters = append(table.Filters, tool.PolicyFilter{Table: f.Table, Condition: f.Condition})
		}
		masks := db.policy.Masks(s.Catalog, name)
		for _, column := range r.Columns {
			c := tool.PolicyColumn{Name: column, Mask: masks[column], Unreviewed: unreviewed[table.Name+"."+column]}
			if c.Unreviewed && db.policy.WithholdsUnreviewed() {
				c.Mask = "withheld" // Unreviewed says why
			}
			table.Columns = append(table.Columns, c)
		}
		tables = append(tables, table)
	}
	return tables, nil
}
