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
	secret, untrusted := p.Labels()
	return []tool.PolicySetting{
		{Label: "Default level", Value: string(p.DefaultLevel())},
		{Label: "Role", Value: cmp.Or(p.Role(), "that of the connection")},
		{Label: "Claims", Value: claimsOf(p)},
		{Label: "Held for approval", Value: approvalsOf(p)},
		{Label: "Secret tables", Value: cmp.Or(strings.Join(secret, ", "), "none")},
		{Label: "Untrusted columns", Value: cmp.Or(strings.Join(untrusted, ", "), "none")},
		{Label: "Budgets", Value: cmp.Or(strings.Join(budgets, " and "), "none")},
		{Label: "Diagnostics", Value: diagnostics},
	}
}

func claimsOf(p *policy.Policy) string {
	const effect = ". The database's own row security may hide rows by them."
	switch attributes, all := p.Claims(); {
	case all:
		return "All of a person's attributes" + effect
	case len(attributes) > 0:
		return "From " + strings.Join(attributes, ", ") + effect
	}
	return "none"
}

func approvalsOf(p *policy.Policy) string {
	var held []string
	for _, rule := range p.Approvals() {
		held = append(held, strings.ReplaceAll(string(rule), "_", " "))
	}
	return strings.Join(append(held, fmt.Sprintf("writes of over %d rows", p.Limits().MaxAffectedRows)), ", ")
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
