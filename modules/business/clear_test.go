package business_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestClear(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		for _, by := range []client{r.agent("base.user"), p} {
			update := func(args string, want ...string) {
				r.Helper()
				r.play(
					move{by: p, tool: "party__create", args: `{"name":"Acme","city":"Bonn","tax_id":"DE1"}`, keep: "id=value.id"},
					move{by: by, tool: "party__update", args: `{"id":"$id",` + args + `}`, want: is("status=ok")},
					move{by: p, tool: "party__get", args: `{"id":"$id"}`, want: append(want, "value.name=Acme")},
				)
			}
			for _, none := range []string{`null`, `[]`, `""`, `"[]"`} {
				update(`"name":null,"city":"Ulm","tax_id":null,"clear":`+none, "value.city=Ulm", "value.tax_id=DE1")
				update(`"name":"","city":"","tax_id":"","clear":`+none, "value.city=Bonn", "value.tax_id=DE1")
			}
			for _, city := range []string{
				`"clear":["city"]`, `"clear":["city","city"],"city":null,"tax_id":null`, `"clear":["city"],"city":""`, `"clear":"[\"city\"]","tax_id":null`,
				`"city":null`, `"city":""`,
			} {
				update(city, "value.city=null", "value.tax_id=DE1")
			}
			update(`"clear":["tax_id"],"city":null`, "value.city=Bonn", "value.tax_id=null")
			update(`"tax_id":null`, "value.city=Bonn", "value.tax_id=null")
		}
	})
}

func TestClearIsRefused(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("clinic.user", "crm.user"), r.person()
		id := p.ok("patient__create", `{"name":"Ann","ward":"East","review":"fine"}`).at("value.id")
		for args, want := range map[string]string{
			`"clear":["ward"],"ward":"West"`:         "`ward` has a value and is also in `clear`",
			`"clear":["weight"],"weight":0`:          "`weight` has a value",
			`"clear":["ward","Quixote"]`:             "`clear.1` must be the name of a field of patient",
			`"clear":["Quixote"],"seen":5`:           "`clear.0` must be the name",
			`"clear":["lines"]`:                      "`clear.0` must be the name",
			`"clear":["name"]`:                       "`name` is required, so it can't be cleared",
			`"clear":["id"]`:                         "`id` is read-only",
			`"clear":["version"]`:                    "`version` is read-only",
			`"clear":["review"]`:                     "`review` needs the group clinic.doctor",
			`"clear":"ward"`:                         "`clear` must be array",
			`"clear":[null],"lines":[7]`:             "`clear.0` must be string",
			`"lines":[{"clear":["patient_id"]}]`:     "`lines.0.patient_id`",
			`"lines":[{"clear":["ward"]}]`:           "`lines.0.clear.0` must be the name of a field of visit",
			`"name":null,"ward":null,"version":null`: "`name` is required",
		} {
			r.play(move{by: a, tool: "patient__update", args: `{"id":"` + id + `",` + args + `}`, refused: is(want)})
		}
		r.play(
			move{by: p, tool: "patient__get", args: `{"id":"` + id + `"}`, want: is("value.version=1")},
			move{by: a, tool: "patient__create", args: `{"name":"Bo","clear":["ward"]}`, refused: is("unknown: `clear`")},
			move{by: a, tool: "lead__create", args: `{"title":"Bolts"}`, keep: "lead=value.id"},
			move{by: a, tool: "lead__update", args: `{"id":"$lead","clear":["stage"]}`, refused: is("`stage` changes only through")},
		)
		r.lacks(r.auditLog(), "Quixote")
	})
}

func TestClearInLines(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("clinic.user"), r.person()
		update := func(args string, approver *client, want ...string) {
			r.Helper()
			first := is("status=ok")
			if approver != nil {
				first = nil
			}
			r.play(
				move{by: p, tool: "patient__create", args: `{"name":"Ann","ward":"East","weight":7,"lines":[{"carer":"Bo","room":"1","dose":"2 mg"}]}`, keep: "id=value.id"},
				move{by: p, tool: "patient__get", args: `{"id":"$id"}`, keep: "line=value.lines.0.id"},
				move{by: a, tool: "patient__update", args: `{"id":"$id",` + args + `}`, approve: approver, want: first},
				move{by: p, tool: "patient__get", args: `{"id":"$id"}`, want: want},
			)
		}
		update(`"clear":null,"lines":null`, nil, "value.lines.0.room=1")
		update(`"clear":null,"lines":[{"id":"$line","room":null,"dose":null}]`, nil, "value.lines.0.room=1", "value.lines.0.dose=2 mg")
		update(`"ward":null,"lines":[{"id":"$line","carer":null,"clear":["room"]}]`, nil, "value.ward=null", "value.lines.0.carer=Bo", "value.lines.0.room=null")
		update(`"lines":[{"id":"$line","room":null}]`, nil, "value.lines.0.room=null")
		update(`"lines":[{"id":"$line"},{"id":"","room":"2"},{"id":null,"room":"3"}]`, nil, "value.lines.1.room=2", "value.lines.2.room=3")
		update(`"weight":""`, nil, "value.weight=7")

		// As with null, the line's version would tell whether it had a dose.
		update(`"clear":null,"ward":null,"lines":[{"id":"$line","room":null,"clear":["dose"]}]`, &p, "value.ward=East", "value.lines.0.room=1", "value.lines.0.dose=null")
	})
}

func TestTheApproverAndTheLogSeeOnlyWhatIsCleared(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("clinic.user"), r.person()
		id := p.ok("patient__create", `{"name":"Ann","ward":"East","diagnosis":"flu","complaint":"Help"}`).at("value.id")
		a.ok("patient__get", `{"id":"`+id+`"}`) // which contains the agent
		args := `{"id":"` + id + `","name":null,"diagnosis":null,"clear":["ward"]}`
		plan := a.ok("patient__update", args).at("plan_id")
		shown := p.send(httptest.NewRequest(http.MethodGet, "/api/plans/"+plan, nil)).text
		r.contains(shown, `"fields":[{"name":"Ward","before":"East","after":""}]`)
		if decided := p.post("/api/approve/"+plan, "{}"); decided.failed {
			r.Fatal(decided.text)
		}
		r.play(move{by: p, tool: "patient__get", args: `{"id":"` + id + `"}`, want: is("value.ward=null", "value.diagnosis=flu")})
		log := r.auditLog()
		r.contains(log, `"ward":null`)
		r.lacks(log, `"diagnosis":null`, `"name":null`)
	})
}

func TestAFieldNamedClearKeepsItsMeaning(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", `field = [{ name = "clear", class = "none" }, { name = "size", class = "none" }]`))
		a := r.agent("kit.user")
		r.play(
			move{by: a, tool: "kit__create", args: `{"clear":"sky","size":"L"}`, keep: "id=value.id"},
			move{by: a, tool: "kit__update", args: `{"id":"$id","clear":"size"}`, want: is("value.clear=size", "value.size=L")},
			move{by: a, tool: "kit__update", args: `{"id":"$id","clear":null,"size":null,"clear__fields":null}`, want: is("value.clear=size", "value.size=L")},
			move{by: a, tool: "kit__update", args: `{"id":"$id","size":null,"clear__fields":["clear"]}`, want: is("value.clear=null", "value.size=L")},
			move{by: a, tool: "kit__update", args: `{"id":"$id","clear":"sea"}`},
			move{by: a, tool: "kit__update", args: `{"id":"$id","clear":null,"size":null}`, want: is("value.clear=null", "value.size=null")},
		)
	})
}

func TestBlanksThatASchemaLetsThroughAreAbsent(t *testing.T) {
	eachRig(t, func(r *rig) {
		a := r.agent("clinic.user")
		r.play(
			move{by: a, tool: "patient__create", args: `{"name":"Ann","weight":""}`, want: is("value.weight=null")},
			move{by: a, tool: "patient__create", args: `{"name":""}`, refused: is("`name` is required")},
			move{by: a, tool: "patient__list", args: `{"filter":[{"field":"ward","op":"is_null","value":""}]}`, want: is("value.0.name=NAME_1")},
			move{by: a, tool: "patient__bulk_create", args: `{"csv":"name\nBo","rows":[]}`, want: is("value.created=1")},
			move{by: a, tool: "patient__bulk_create", want: is("value.created=3"), args: `{"csv":"","rows":[
				{"name":"Cy","id":null,"fee_minor":"","lines":null}, {"name":"Di","lines":""}, {"name":"Ed","lines":[{"patient_id":null,"room":""}]}]}`},
			move{by: a, tool: "patient__bulk_create", args: `{"csv":"name\nBo","rows":[{"name":"Bo"}]}`, refused: is("either")},
			move{by: a, tool: "patient__bulk_create", args: `{"rows":[{"name":null}]}`, refused: is("`name` is required")},
			move{by: a, tool: "patient__bulk_create", args: `{"rows":[{"name":"Bo","colour":null}]}`, refused: is("`colour` is unknown")},
		)
	})
}
