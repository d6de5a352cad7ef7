package business_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

type object = map[string]any

// An inputSchema is what a client reads of a tool's schema.
type inputSchema struct {
	Properties map[string]*inputSchema
	Required   []string
	Items      *inputSchema
}

// fill gives each optional member that v lacks the filler, at any depth.
func (s *inputSchema) fill(v, filler any) any {
	switch v := v.(type) {
	case []object:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = s.Items.fill(item, filler)
		}
		return items
	case object:
		filled := maps.Clone(v)
		for name, property := range s.Properties {
			if given, ok := v[name]; ok {
				filled[name] = property.fill(given, filler)
			} else if !slices.Contains(s.Required, name) {
				filled[name] = filler
			}
		}
		return filled
	default:
		return v
	}
}

// A fillingClient is an agent with every group, which leaves out no argument.
type fillingClient struct {
	client
	groups  []string
	filler  any
	schemas map[string]*inputSchema
	called  map[string]bool

	models map[string]recordapi.Model

	// samples keeps their texts unique.
	samples int
}

func (r *rig) fillingClient(filler any) *fillingClient {
	host := business.Installer{}
	for id := range host.Bundled() {
		_, err := registry.New(r.store, map[string]registry.Host{"business": host}).Install(r.Context(), identity.Operator, registry.Source{Name: id})
		r.must(err)
	}
	catalog, err := r.provider.Catalog(r.Context())
	r.must(err)
	var groups []string
	for _, g := range catalog.Groups {
		if !g.Sensitive {
			groups = append(groups, g.Name)
		}
	}
	c := &fillingClient{
		client: r.agent(groups...), groups: groups, filler: filler,
		schemas: map[string]*inputSchema{}, called: map[string]bool{}, models: map[string]recordapi.Model{},
	}
	var tools []struct {
		Name        string
		InputSchema *inputSchema
	}
	r.must(json.Unmarshal([]byte(c.rpc("tools/list", "", "").at("result.tools")), &tools))
	for _, t := range tools {
		c.schemas[t.Name] = t.InputSchema
	}
	var modules []recordapi.Module
	r.must(json.Unmarshal([]byte(c.filled("obop__meta", object{}).at("value.modules")), &modules))
	for _, module := range modules {
		for _, m := range module.Models {
			c.models[m.Name] = m
		}
	}
	return c
}

func (r *rig) json(v any) string {
	text, err := json.Marshal(v)
	r.must(err)
	return string(text)
}

// filled may be refused, as by a record's state, only as the call without fillers is.
func (c *fillingClient) filled(name string, args object) reply {
	c.Helper()
	c.called[name] = true
	a := c.call(name, c.json(c.schemas[name].fill(args, c.filler)))
	if a.failed {
		if bare := c.call(name, c.json(args)); a.at("error") != bare.at("error") || strings.Contains(a.text, "invalid arguments") {
			c.Errorf("%s gives %s, and without fillers %s", name, a.text, bare.text)
		}
	}
	return a
}

// sample has the fields that a new record needs, and with texts, all that take any text.
func (c *fillingClient) sample(p client, m recordapi.Model, texts bool) object {
	values := object{}
	c.samples++
	for _, f := range m.Fields {
		needed := f.Required && (!f.HasDefault || f.Default == nil && f.Kind != recordapi.Date) || f.Name == m.Parent
		switch {
		case f.ReadOnly, f.Name == "currency":
		case (f.Kind == recordapi.Text || f.Kind == recordapi.Longtext) && (needed || texts && !f.HasDefault):
			values[f.Name] = fmt.Sprint("text ", c.samples)
		case !needed:
		case f.Kind == recordapi.Ref:
			values[f.Name] = c.create(p, c.models[f.To])
		default:
			values[f.Name] = 100
		}
	}
	if paid := map[string]string{"payment": "invoice", "supplier_payment": "supplier_bill"}[m.Name]; paid != "" {
		id := c.json(values[paid+"_id"])
		p.ok(paid+"__update", `{"id":`+id+`,"lines":[{"description":"Bolts","unit_price_minor":100}]}`)
		p.ok(paid+"__post", `{"id":`+id+`}`)
	}
	return values
}

func (c *fillingClient) create(p client, m recordapi.Model) string {
	if m.Single {
		return p.ok(m.Name+"__get", `{}`).at("value.id")
	}
	return p.ok(m.Name+"__create", c.json(c.sample(p, m, true))).at("value.id")
}

// kept is a record as a person reads it, but for what every write changes.
func (c *fillingClient) kept(p client, m recordapi.Model, id string) string {
	return writeStamps.ReplaceAllString(p.ok(m.Name+"__get", c.json(object{"id": id})).at("value"), "")
}

var writeStamps = regexp.MustCompile(`"version":\d+|"updated_at":"[^"]*"`)

func (c *fillingClient) useEveryTool(p client, m recordapi.Model) {
	c.client = c.agent(c.groups...) // not yet contained
	id := c.create(p, m)
	updates := []object{{"id": id}}
	if lines, ok := c.models[m.Lines]; ok {
		line := c.sample(p, lines, true)
		line[lines.Parent] = id
		updates = append(updates, object{"id": id, "lines": []object{{"id": p.ok(m.Lines+"__create", c.json(line)).at("value.id")}}})
	}
	before := c.kept(p, m, id)
	for _, args := range updates {
		// An agent that has read untrusted text is contained.
		if plan := c.filled(m.Name+"__update", args).at("plan_id"); plan != "(missing)" {
			if decided := p.post("/api/approve/"+plan, "{}"); decided.failed {
				c.Errorf("approve the update of %s: %s", m.Name, decided.text)
			}
		}
		if after := c.kept(p, m, id); after != before {
			c.Errorf("an update of fillers made %s of %s", after, before)
		}
	}
	c.filled(m.Name+"__get", object{"id": id})
	c.filled(m.Name+"__list", object{})
	if m.Single {
		return
	}
	if slices.Contains(m.Commands, recordapi.DocumentCommand) {
		c.filled(m.Name+"__pdf", object{"id": id})
	}

	c.filled(m.Name+"__create", c.sample(p, m, false))
	row := c.schemas[m.Name+"__create"].fill(c.sample(p, m, false), c.filler).(object)
	delete(row, "intent")
	delete(row, "idempotency_key")
	if a := c.filled(m.Name+"__bulk_create", object{"rows": []object{row}}); a.failed {
		c.Errorf("%s__bulk_create: %s", m.Name, a.text)
	}
	c.filled(m.Name+"__list", object{"filter": []object{{"field": "id", "op": "is_null"}}, "order": []object{{"field": "id"}}})
	c.filled(m.Name+"__search", object{})
	c.filled(m.Name+"__search", object{"aggregate": object{"measures": []object{{"op": "count"}}}})
	for _, a := range m.Actions {
		args := object{"id": id}
		for _, in := range a.Inputs {
			if in.Required && !in.HasDefault {
				args[in.Name] = c.create(p, c.models[in.To])
			}
		}
		c.filled(m.Name+"__"+a.Name, args)
	}
	c.filled(m.Name+"__delete", object{"id": id})
}

func TestAClientThatFillsEveryOptionalArgument(t *testing.T) {
	for name, filler := range map[string]any{"null": nil, "empty text": ""} {
		t.Run(name, func(t *testing.T) {
			eachRig(t, func(r *rig) {
				c, p := r.fillingClient(filler), r.person()
				for _, model := range slices.Sorted(maps.Keys(c.models)) {
					c.useEveryTool(p, c.models[model])
				}
				for name := range c.schemas {
					if !c.called[name] && !strings.HasPrefix(name, "plan__") {
						r.Errorf("%s was not called", name)
					}
				}
				if len(c.models) < 16 {
					r.Errorf("only %d models were tried", len(c.models))
				}
			})
		})
	}
}
