package business_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/store"
)

// installKit installs or upgrades a module with one model, as the registry would.
func (r *rig) installKit(name, version, rest string) error {
	next := store.InstalledModule{ID: "kit", Provider: "business", Version: version, Active: true, Manifest: fmt.Sprintf(`
		module = { id = "kit", version = %q, dependencies = { base = "*" } }
		[[model]]
		name = %q
		read_group = "kit.user"
		write_group = "kit.user"
		%s`, version, name, rest)}
	return r.store.Write(r.Context(), func(tx *store.Tx) error {
		others, err := store.Modules(r.Context(), tx)
		r.must(err)
		var was store.InstalledModule
		for i, m := range others {
			if m.ID == next.ID {
				was, others = m, append(others[:i], others[i+1:]...)
				break
			}
		}
		if _, err := (business.Installer{}).Apply(r.Context(), tx, "kit.toml", was, next, others); err != nil {
			return err
		}
		tx.Invalidate()
		return tx.PutModule(r.Context(), next)
	})
}

func TestAWriteNeverRunsOnAReplacedModel(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", `field = [{ name = "size", class = "none" }]`))
		catalog, err := r.provider.Catalog(r.Context())
		r.must(err)
		caller := tool.Caller{User: "owner", Groups: []string{"kit.user"}}
		args := map[string]map[string]any{"kit__create": {}, "kit__bulk_create": {"csv": "size\nL"}}
		var steps []tool.Step
		for _, offered := range catalog.Tools {
			if args[offered.Name] != nil {
				step, err := offered.Tailor(caller).Prepare(r.Context(), tool.Call{Caller: caller, Args: args[offered.Name]})
				r.must(err)
				steps = append(steps, step)
			}
		}
		if len(steps) != len(args) {
			r.Fatalf("prepared %d steps", len(steps))
		}
		r.must(r.installKit("kit", "1.1.0", `field = [{ name = "size", class = "none" }, { name = "maker", class = "none", required = true }]`))
		for _, step := range steps {
			_, previewErr := step.Preview(r.Context())
			runErr := r.store.Write(r.Context(), func(tx *store.Tx) error {
				_, err := step.Run(r.Context(), tool.Scope{Tx: tx})
				return err
			})
			for _, err := range []error{previewErr, runErr} {
				if e, ok := errors.AsType[*tool.Error](err); !ok || e.Class != tool.ClassStale {
					r.Errorf("got %v, want a stale step", err)
				}
			}
		}
	})
}

func TestTheFirstCallAfterAFieldChangesItsKind(t *testing.T) {
	eachRig(t, func(r *rig) {
		a := r.agent("kit.user")
		use := func(value string) {
			r.play(
				move{by: a, tool: "kit__create", args: `{"size":` + value + `}`, want: is("value.size=" + value)},
				move{by: a, tool: "kit__search", args: `{"filter":[{"field":"size","op":"eq","value":` + value + `}]}`, want: is("total=1")},
			)
		}
		r.must(r.installKit("kit", "1.0.0", `field = [{ name = "size", class = "none", kind = "number" }]`))
		use("7")
		r.must(r.installKit("kit", "2.0.0", `field = [{ name = "size", class = "none", kind = "bool" }]
			[[migration]]
			version = "2.0.0"
			op = "drop"
			model = "kit"
			field = "size"`))
		use("true")
	})
}

func TestTheLargestModelsKeepTheirTools(t *testing.T) {
	options := make([]string, 8)
	for i := range options {
		options[i] = fmt.Sprintf(`"<%038d>"`, i)
	}
	for name, field := range map[string]string{
		"names":        `name = "f%039d"`,
		"masked":       `name = "f%039d", kind = "datetime", personal_data = true`,
		"descriptions": `name = "f%d", kind = "money", personal_data = true, description = "` + strings.Repeat("é", 45) + `"`,
		"options":      `name = "f%d", kind = "select", personal_data = true, options = [` + strings.Join(options, ",") + `]`,
	} {
		t.Run(name, func(t *testing.T) {
			eachRig(t, func(r *rig) {
				model := strings.Repeat("k", 40)
				var fields []string
				for i := range 61 {
					fields = append(fields, fmt.Sprintf(`{ class = "none", `+field+` }`, i))
				}
				// The most fields that are accepted.
				for r.installKit(model, "1.0.0", "field = ["+strings.Join(fields, ",")+"]") != nil {
					if fields = fields[1:]; len(fields) == 0 {
						t.Fatal("no size is accepted")
					}
				}
				tools := r.agent("kit.user").rpc("tools/list", "", "").text
				for _, command := range strings.Fields("get list search create bulk_create update delete") {
					r.contains(tools, `"name":"`+model+"__"+command+`"`)
				}
			})
		})
	}
}

func TestOnlyALinesDefaultsBehindARefFollowIt(t *testing.T) {
	const fields = `
		{ name = "size", class = "none", kind = "number" },
		{ name = "spare", class = "none", kind = "number", default_from = "size + 1" },
		{ name = "like_id", class = "none", kind = "ref", to = "kit" },
		{ name = "copied", class = "none", kind = "number", default_from = "like_id.size" },
		{ name = "doubled", class = "none", kind = "number", default_from = "copied * 2" }]`
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", `field = [`+fields+`
			[[model]]
			name = "kit_part"
			read_group = "kit.user"
			write_group = "kit.user"
			field = [{ name = "kit_id", class = "none", kind = "ref", to = "kit", parent = true },`+fields))
		agent := r.agent("kit.user")
		small, large := agent.ok("kit__create", `{"size":1}`).at("value.id"), agent.ok("kit__create", `{"size":10}`).at("value.id")
		kit := agent.ok("kit__create", fmt.Sprintf(`{"size":5,"like_id":%q}`, small)).at("value.id")
		part := agent.ok("kit_part__create", fmt.Sprintf(`{"kit_id":%q,"size":5,"like_id":%q}`, kit, small)).at("value.id")
		const change = `{"id":%q,"size":7,"like_id":%q,"copied":null,"clear":[]}`
		r.contains(agent.ok("kit_part__update", fmt.Sprintf(change, part, large)).text, `"spare":6`, `"copied":10`, `"doubled":20`)
		r.contains(agent.ok("kit__update", fmt.Sprintf(change, kit, large)).text, `"spare":6`, `"copied":1,`, `"doubled":2`)
		r.contains(agent.rpc("tools/list", "", "").text, "Changing `like_id` of the kit part gives these their defaults again, unless you send them too: copied, doubled.")
	})
}
