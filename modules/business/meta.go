package business

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

type metaModule struct {
	ID          string      `json:"id"`
	Name        string      `json:"name"`
	Version     string      `json:"version"`
	Description string      `json:"description"`
	Models      []metaModel `json:"models"`
}

type metaModel struct {
	Name           string       `json:"name"`
	Label          string       `json:"label"`
	Description    string       `json:"description"`
	Display        string       `json:"display,omitempty"`
	Lines          string       `json:"lines,omitempty"`
	Parent         string       `json:"parent,omitempty"`
	CreateApproval bool         `json:"create_approval,omitempty"`
	Commands       []string     `json:"commands"`
	Fields         []metaField  `json:"fields"`
	Actions        []metaAction `json:"actions"`
}

type metaField struct {
	Name        string       `json:"name"`
	Label       string       `json:"label"`
	Description string       `json:"description"`
	Kind        model.Kind   `json:"kind"`
	Class       model.Class  `json:"class"`
	Sight       rights.Sight `json:"sight"`
	Required    bool         `json:"required"`
	ReadOnly    bool         `json:"read_only"`
	HasDefault  bool         `json:"has_default,omitempty"`
	Default     any          `json:"default,omitempty"`
	Sorted      bool         `json:"sorted,omitempty"`
	Options     []string     `json:"options,omitempty"`
	To          string       `json:"to,omitempty"`
	Personal    bool         `json:"personal_data,omitempty"`
	Lookup      bool         `json:"lookup,omitempty"`
	Untrusted   bool         `json:"untrusted,omitempty"`
}

type metaAction struct {
	Name        string   `json:"name"`
	Label       string   `json:"label"`
	Description string   `json:"description"`
	Field       string   `json:"field,omitempty"`
	From        []string `json:"from,omitempty"`
	To          string   `json:"to,omitempty"`
	Approval    bool     `json:"approval"`
	Destructive bool     `json:"destructive"`
}

func metaTool(set *model.Set) *tool.Tool {
	var readers []string
	for _, m := range set.Models() {
		readers = append(readers, m.ReadGroup, m.WriteGroup)
	}
	return &tool.Tool{
		Name: "obop__meta", Title: "Describe the business models",
		Description: "List the modules and models that you can use, with their fields, commands and actions. Start here.",
		Input:       objectOf(members{}).forRead(),
		Access:      tool.Access{Groups: readers, Kind: tool.Read},
		Prepare: func(_ context.Context, call tool.Call) (tool.Step, error) {
			return tool.Step{Facts: tool.Facts{Intent: call.Text("intent")}, Run: func(context.Context, tool.Scope) (tool.Result, error) {
				a := newAnswer(call.Caller)
				a.encode(map[string][]metaModule{"modules": describeModules(call.Caller, set)})
				return a.finish()
			}}, nil
		},
	}
}

func describeModules(c tool.Caller, set *model.Set) []metaModule {
	modules := []metaModule{}
	for _, module := range set.Modules {
		described := metaModule{ID: module.ID, Name: module.Name, Version: module.Version, Description: module.Description}
		for _, m := range module.Models {
			if rights.CanRead(c, m) {
				described.Models = append(described.Models, describeModel(c, m))
			}
		}
		if len(described.Models) > 0 {
			modules = append(modules, described)
		}
	}
	return modules
}

func describeModel(c tool.Caller, m *model.Model) metaModel {
	d := metaModel{
		Name: m.Name, Label: m.Label(), Description: m.Description, Parent: nameOf(m.Parent), CreateApproval: m.CreateApproval,
		Fields: []metaField{}, Actions: []metaAction{},
	}
	if m.Display != nil && rights.See(c, m.Display) != rights.Withheld {
		d.Display = m.Display.Name
	}
	if m.Lines != nil && rights.CanRead(c, m.Lines) {
		d.Lines = m.Lines.Name
	}
	for _, o := range offers(m) {
		if !o.openTo(c) {
			continue
		}
		d.Commands = append(d.Commands, o.name)
		if a := m.Action(o.name); a != nil {
			d.Actions = append(d.Actions, metaAction{a.Name, actionLabel(a), a.Description, nameOf(a.Field), a.From, a.To, a.Approval, a.Destructive})
		}
	}
	for _, f := range m.Fields {
		if f.Group != "" && !c.Holds(f.Group) {
			continue
		}
		field := metaField{
			Name: f.Name, Label: f.Label(), Description: f.Description, Kind: f.Kind, Class: f.Class, Sight: rights.See(c, f),
			Required: f.Required, ReadOnly: f.ReadOnly, HasDefault: f.Default != nil || f.Required && !mustBeGiven(f), Options: f.Options,
			Personal: f.Personal, Lookup: f.Lookup, Untrusted: f.Untrusted,
			Sorted: f.Sorted(),
		}
		if f.Default != nil && field.Sight == rights.Clear {
			field.Default = f.Default.Literal
		}
		if f.To != nil {
			field.To = f.To.Name
		}
		d.Fields = append(d.Fields, field)
	}
	return d
}

func nameOf(f *model.Field) string {
	if f == nil {
		return ""
	}
	return f.Name
}
