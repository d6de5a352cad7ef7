package commands

import (
	"context"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/store"
)

func metaTool(s *store.Store, set *model.Set) *tool.Tool {
	var readers []string
	for _, m := range set.Models() {
		readers = append(readers, m.ReadGroup, m.WriteGroup)
	}
	return objectOf(properties{}).forRead(&tool.Tool{
		Name: "obop__meta", Title: "Describe the business models",
		Description: "List the modules and models that you can use, with their fields, commands and actions. Start here.",
		Access:      tool.Access{Groups: readers, Kind: tool.Read},
		Prepare: func(_ context.Context, call tool.Call) (tool.Step, error) {
			return tool.Step{Facts: tool.Facts{Intent: call.Text("intent")}, Run: func(ctx context.Context, _ tool.Scope) (tool.Result, error) {
				locale, err := set.Locale(record.ReadEnv(ctx, s, record.Row{}, s.Now()).Single)
				if err != nil {
					return tool.Result{}, err
				}
				a := newAnswer(call.Caller)
				a.encode(meta{describeModules(call.Caller, set, locale), recordapi.Locale{Currency: locale.Currency, TimeZone: locale.Zone.String()}})
				return a.finish()
			}}, nil
		},
	})
}

type meta struct {
	Modules []recordapi.Module `json:"modules"`
	recordapi.Locale
}

func describeModules(c tool.Caller, set *model.Set, locale model.Locale) []recordapi.Module {
	modules := []recordapi.Module{}
	for _, module := range set.Modules {
		described := recordapi.Module{ID: module.ID, Name: module.Name, Version: module.Version, Description: wording(c, module.Description, module.PlainDescription)}
		for _, m := range module.Models {
			if rights.CanRead(c, m) {
				described.Models = append(described.Models, describeModel(c, m, locale))
			}
		}
		if len(described.Models) > 0 {
			modules = append(modules, described)
		}
	}
	return modules
}

func describeModel(c tool.Caller, m *model.Model, locale model.Locale) recordapi.Model {
	d := recordapi.Model{
		Name: m.Name, Label: m.Label(), Description: wording(c, m.Description, m.PlainDescription),
		Parent: nameOf(m.Parent), CreateApproval: m.CreateApproval, Single: m.Single, Frozen: m.AlwaysFrozen(), Reports: describeReports(c, m),
		Fields: describeFields(c, m.Fields, locale), Actions: []recordapi.Action{},
	}
	if m.Display != nil && rights.VisibilityOf(c, m.Display) != recordapi.Withheld {
		d.Display = m.Display.Name
	}
	if m.Lines != nil && rights.CanRead(c, m.Lines) {
		d.Lines = m.Lines.Name
	}
	for _, cmd := range commandsOf(m) {
		if !cmd.openTo(c) {
			continue
		}
		d.Commands = append(d.Commands, cmd.name)
		if a := m.Action(cmd.name); a != nil {
			d.Actions = append(d.Actions, recordapi.Action{
				Name: a.Name, Label: a.Label(), Description: wording(c, a.Description, a.PlainDescription),
				Field: nameOf(a.Field), From: a.From, To: a.To, Approval: a.Approval, Destructive: a.Destructive, Erases: a.Erases,
				Final: m.MayFinalize(a), Inputs: describeFields(c, a.InputFields(), locale),
			})
		}
	}
	return d
}

func describeFields(c tool.Caller, fields []*model.Field, locale model.Locale) []recordapi.Field {
	described := []recordapi.Field{}
	for _, f := range fields {
		if f.Group != "" && !c.Holds(f.Group) {
			continue
		}
		field := recordapi.Field{
			Name: f.Name, Label: f.Label(), Description: wording(c, f.Description, f.PlainDescription),
			Kind: f.Kind, Class: string(f.Class), Visibility: rights.VisibilityOf(c, f),
			Required: f.Required, ReadOnly: f.ReadOnly, HasDefault: f.Default != nil || f.Required && !f.MustBeGiven(), Options: f.Options,
			Personal: f.Personal, Lookup: f.Lookup, Untrusted: f.Untrusted,
			Sorted: f.Sorted(), Follows: rights.Names(f.Follows),
			Percent: f.Percent(), Currency: strings.Join(rights.Names(f.Currency), "."), Provides: string(f.Provides),
		}
		if f.Default != nil && field.Visibility == recordapi.Unmasked {
			field.Default = knownDefault(f, locale)
		}
		if f.To != nil {
			field.To = f.To.Name
		}
		described = append(described, field)
	}
	return described
}

// knownDefault is a constant, or the company's currency. It is nil for any other default.
func knownDefault(f *model.Field, locale model.Locale) any {
	if f.Default.Source == "default_currency()" {
		return locale.Currency
	}
	return f.Default.Literal
}

func wording(c tool.Caller, forAgents, forPeople string) string {
	if c.IsAgent() {
		return forAgents
	}
	return forPeople
}

func nameOf(f *model.Field) string {
	if f == nil {
		return ""
	}
	return f.Name
}
