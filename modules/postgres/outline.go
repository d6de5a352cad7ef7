package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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

func settingsOf(p *policy.Policy) []tool.PolicySetting {
	var budgets []string
	if rows := p.Budgets().RowsPerDay; rows > 0 {
		budgets = append(budgets, fmt.Sprintf("%d rows a day", rows))
	}
	if bytes := p.Budgets().BytesPerDay; bytes > 0 {
		budgets = append(budgets, fmt.Sprintf("%d bytes a day", bytes))
	}
	diagnostics := "off"
	if p.Diagnostics() {
		diagnostics = "on"
	}
	return []tool.PolicySetting{
		{Label: "Default level", Value: string(p.DefaultLevel())},
		{Label: "Role", Value: cmp.Or(p.Role(), "that of the connection")},
		{Label: "Budgets", Value: cmp.Or(strings.Join(budgets, " and "), "none")},
		{Label: "Diagnostics", Value: diagnostics},
	}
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
			table.Columns = append(table.Columns, tool.PolicyColumn{
				Name: column, Mask: masks[column], Unreviewed: unreviewed[table.Name+"."+column],
			})
		}
		tables = append(tables, table)
	}
	return tables, nil
}
