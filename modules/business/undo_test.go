package business_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

func (c client) undo(write reply) reply { return c.post("/api/undo/"+write.at("auditId"), `{}`) }

func (c client) undone(writes ...reply) {
	c.Helper()
	for _, write := range writes {
		if a := c.undo(write); a.failed {
			c.Fatalf("undo %s: %s", write.text, a.text)
		}
	}
}

// wontUndo also checks that a preview is refused, and that nothing changes.
func (c client) wontUndo(write reply, words ...string) {
	c.Helper()
	entries := c.countHistory()
	for _, body := range []string{`{"dry_run":true}`, `{}`} {
		a := c.post("/api/undo/"+write.at("auditId"), body)
		if !a.failed {
			c.Fatalf("undid %s: %s", write.text, a.text)
		}
		c.contains(a.at("error"), words...)
	}
	if c.countHistory() != entries {
		c.Error("a refused undo has an entry")
	}
}

func (r *rig) countHistory() (n int) {
	r.must(r.store.QueryRow(r.Context(), `SELECT COUNT(*) FROM business_history`).Scan(&n))
	return n
}

var changesByItself = regexp.MustCompile(`"(version":\d+|updated_at":"[^"]*")`)

// everything has each record of the models, with its lines in their order.
func (c client) everything(models ...string) (all string) {
	for _, m := range models {
		list := c.ok(m+"__list", `{"limit":1000}`)
		for i := 0; list.at(fmt.Sprint("value.", i)) != "(missing)"; i++ {
			all += c.ok(m+"__get", withID(list.at(fmt.Sprintf("value.%d.id", i)), "")).at("value") + "\n"
		}
	}
	return changesByItself.ReplaceAllString(all, "")
}

// kitWithEffects has records that refer to each other, unique values, and lines.
const kitWithEffects = `
	field = [
		{ name = "code", class = "none", unique = true },
		{ name = "pin", class = "secret" },
		{ name = "on", class = "none", kind = "bool" },
		{ name = "size", class = "none", kind = "number", default = 0 },
		{ name = "twin_id", class = "none", kind = "ref", to = "kit" },
		{ name = "total", class = "none", kind = "number", computed = "sum(lines.map(l, l.count))" },
		{ name = "checked", class = "none", kind = "datetime", computed = "now()" },
	]
	[[model.action]]
	name = "split"
	set = { size = "size + 1" }
	effect = [
		{ create = "kit", set = { twin_id = "self" }, lines = { count = "line.count" } },
		{ update = "twin_id", set = { size = "size + 9007199254740993" } },
	]
	[[model]]
	name = "part"
	field = [
		{ name = "kit_id", class = "none", kind = "ref", to = "kit", parent = true },
		{ name = "serial", class = "none", unique = true },
		{ name = "count", class = "none", kind = "number", default = 1 },
	]
	[[model.action]]
	name = "add"
	set = { count = "count + 1" }`

func TestUndoingNewestFirstLeavesTheRecordsAsTheyWere(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", kitWithEffects))
		p, clock := r.person(), regexp.MustCompile(`"checked":"[^"]*"`)
		state := func() string { return clock.ReplaceAllString(p.everything("kit"), "") }
		ran, random := map[string]bool{}, rand.New(rand.NewPCG(1, 2))
		for range 12 {
			var writes []reply
			var states []string
			for range 7 {
				before := state()
				name, args := anyKitWrite(random, p)
				r.clock.Advance(time.Millisecond)
				if a := p.call(name, args); !a.failed {
					writes, states, ran[name] = append(writes, a), append(states, before), true
				}
			}
			for i, write := range slices.Backward(writes) {
				p.undone(write)
				if now := state(); now != states[i] {
					r.Fatalf("the undo of %s left\n%s, not\n%s", write.text, now, states[i])
				}
			}
		}
		if len(ran) != 8 {
			r.Errorf("only these ran: %v", ran)
		}
	})
}

func anyKitWrite(random *rand.Rand, p client) (name, args string) {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	value := func() string { return pick(`null`, `"a"`, `"b"`, `"c"`, `"d"`, `"é"`) }
	kits := p.ok("kit__list", `{}`)
	ids := regexp.MustCompile(`"id":"(\w+)"`)
	var known []string
	for _, match := range ids.FindAllStringSubmatch(kits.text, -1) {
		known = append(known, match[1])
	}
	fresh := func() string {
		return `{"code":` + value() + `,"lines":[{"serial":` + value() + `},{"count":2},{"count":3}]}`
	}
	if len(known) == 0 {
		if pick("one", "many") == "one" {
			return "kit__create", fresh()
		}
		return "kit__bulk_create", `{"rows":[` + fresh() + `,{"on":false}]}`
	}
	id, part := pick(known...), "none"
	var lines []string
	for _, match := range ids.FindAllStringSubmatch(p.ok("kit__get", withID(id, "")).at("value.lines"), -1) {
		if part = match[1]; pick("keep", "keep", "drop") == "keep" {
			lines = append(lines, withID(part, pick(``, `,"count":7`, `,"serial":`+value())))
		}
	}
	lines = append(lines, `{"serial":`+value()+`}`)
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	calls := [][2]string{
		{"kit__update", withID(id, `,"lines":[`+strings.Join(lines, ",")+`]`)},
		{"kit__update", withID(id, `,"code":`+value()+`,"on":true,"twin_id":"`+pick(known...)+`"`)},
		{"kit__split", withID(id, "")},
		{"kit__delete", withID(id, "")},
		{"part__create", `{"kit_id":"` + id + `"}`},
		{"part__add", withID(part, "")},
		{"part__delete", withID(part, "")},
	}
	call := calls[random.IntN(len(calls))]
	return call[0], call[1]
}

func TestAnUndoIsPreviewedAndEntersTheHistory(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("base.user", "sales.user"), r.person()
		party := a.ok("party__create", `{"name":"Acme"}`).at("value.id")
		order := p.ok("sale_order__create", `{"party_id":"`+party+`","lines":[{"description":"Tea","unit_price_minor":150}]}`)
		id, before := order.at("value.id"), p.everything("sale_order")
		deleted := reply{text: p.approve(a.ok("sale_order__delete", withID(id, ""))).at("result")}

		shown := p.post("/api/undo/"+deleted.at("auditId"), `{"dry_run":true}`)
		r.want(shown, "effect.summary=Undo “delete” of sale order "+order.at("value.number"), "effect.changes.0.verb=create",
			"effect.changes.0.fields.0.after="+order.at("value.number"), "effect.changes.0.lines.rows.0.1=Tea", "effect.tables.1.inserted=1")
		r.want(p.history("sale_order", id), "deleted=true")

		undo := p.undo(deleted)
		if after := p.everything("sale_order"); after != before {
			r.Errorf("got %s, want %s", after, before)
		}
		r.want(p.history("sale_order", id), "value.version=3", "history.0.command=undo", "history.0.verb=create", "history.0.auditId="+undo.at("auditId"),
			"history.0.undoes="+deleted.at("auditId"), "history.0.undoable=false", "history.1.undone=true", "history.1.undoable=false")
		r.want(p.ok("sale_order_line__search", `{"text":"TEA"}`), "total=1")
		p.wontUndo(deleted, "undone")
	})
}

func TestAnUndoNeverOverwritesLaterWork(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		made := p.ok("party__bulk_create", `{"rows":[{"name":"Ada"},{"name":"Bo"}]}`)
		ada, bo := made.at("value.ids.0"), made.at("value.ids.1")
		moved := p.ok("party__update", withID(ada, `,"city":"Ulm"`))
		phoned := p.ok("party__update", withID(ada, `,"phone":"555"`))
		p.wontUndo(moved, "Party “Ada” "+ada+" was changed since (Phone)")
		p.undone(phoned, moved)

		lead := p.ok("lead__create", `{"title":"Chairs","party_id":"`+bo+`"}`)
		p.wontUndo(made, "Lead “Chairs”", "refers to the party "+bo)
		freed := p.ok("lead__update", withID(lead.at("value.id"), `,"party_id":null`))
		gone := p.ok("party__delete", withID(bo, ""))
		p.wontUndo(freed, "would refer to the party "+bo)
		p.wontUndo(made, "Party “Bo” "+bo+" was deleted since")
		p.undone(gone, freed, lead, made)
		r.want(p.ok("party__search", `{}`), "total=0")

		first := p.ok("patient__create", `{"name":"Cy","insurance":"X1","pin":"1"}`)
		changed := p.ok("patient__update", withID(first.at("value.id"), `,"insurance":"X2"`))
		p.ok("patient__create", `{"name":"Di","insurance":"X1"}`)
		p.wontUndo(changed, "Patient “Di”", "has taken a unique value", "(Insurance)")
		p.ok("patient__update", withID(first.at("value.id"), `,"pin":"2"`))
		p.wontUndo(changed, "was changed since")
		r.lacks(p.undo(changed).text, "Pin")

		party := p.ok("party__create", `{"name":"Acme"}`).at("value.id")
		draft := p.ok("invoice__create", `{"party_id":"`+party+`","lines":[{"description":"Tea","unit_price_minor":1}]}`)
		id, line := draft.at("value.id"), draft.at("value.lines.0.id")
		renamed := p.ok("invoice_line__update", withID(line, `,"description":"Chai"`))
		added := p.ok("invoice_line__create", `{"invoice_id":"`+id+`","description":"Free","unit_price_minor":0}`)
		p.wontUndo(draft, "has had lines added")
		p.undone(added)
		p.ok("invoice__post", withID(id, ""))
		p.wontUndo(renamed, "has become final since")
		r.lacks(r.auditLog(), "Ada", "“Di”")
	})
}

func TestAFullBulkCreateIsUndoneWhole(t *testing.T) {
	eachRig(t, func(r *rig) {
		p, row := r.person(), `{"name":"Ann","lines":[{"room":"1"},{"room":"2"}]}`
		p.undone(p.ok("patient__bulk_create", `{"rows":[`+strings.Repeat(row+",", 999)+row+`]}`))
		r.want(p.ok("patient__search", `{}`), "total=0")
		r.want(p.ok("visit__search", `{}`), "total=0")
	})
}

func TestANumberOrAFrozenRecordNamesWhatReversesIt(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("invoicing.manager"), r.person()
		content := `{"party_id":"` + p.ok("party__create", `{"name":"Acme"}`).at("value.id") + `","lines":[{"description":"Tea","unit_price_minor":100}]}`
		order := p.ok("sale_order__create", content)
		p.wontUndo(order, "its number", "sale_order__cancel")
		p.wontUndo(p.ok("sale_order__confirm", withID(order.at("value.id"), "")), "final", "sale_order__cancel")

		id := p.ok("invoice__create", content).at("value.id")
		post := a.ok("invoice__post", withID(id, ""))
		r.want(p.plan(post), "effect.undoable=false",
			"effect.undo_note=It gives the invoice its number, so it can't be undone. To reverse it, run “Credit” (invoice__credit) on the invoice.")
		p.approve(post)
		p.wontUndo(post, "invoice__credit")
		p.wontUndo(p.ok("payment__create", `{"invoice_id":"`+id+`","amount_minor":1}`), "makes the payment final", "payment__reverse")
		p.wontUndo(p.ok("invoice__credit", withID(id, "")), "its number", "No action")
		r.want(p.history("invoice", id), "history.1.command=payment__create", "history.1.undoable=false", "history.3.undoable=true")

		r.must(r.installKit("kit", "1.0.0", `frozen = "state == 'shut'"
			field = [{ name = "state", class = "none", kind = "select", options = ["open", "shut"] }]
			action = [{ name = "shut", field = "state", from = "open", to = "shut" }, { name = "reopen", field = "state", from = "shut", to = "open" }]`))
		kit := withID(p.ok("kit__create", `{}`).at("value.id"), "")
		p.wontUndo(p.ok("kit__shut", kit), "kit__reopen")
		p.undone(p.ok("kit__reopen", kit))
		r.want(p.ok("kit__get", kit), "frozen=true")
	})
}

func TestAReplayIsNoSecondWrite(t *testing.T) {
	eachRig(t, func(r *rig) {
		a, p := r.agent("base.user"), r.person()
		for name, args := range map[string]string{
			"party__create":      `{"name":"Ada","idempotency_key":"k"}`,
			"party__bulk_create": `{"rows":[{"name":"Bo"}],"idempotency_key":"k"}`,
		} {
			first, entries := a.ok(name, args), r.countHistory()
			again := a.ok(name, args)
			if r.want(again, "auditId="+first.at("auditId")); r.countHistory() != entries {
				r.Errorf("the replay of %s has an entry", name)
			}
			p.undone(again)
			r.contains(a.call(name, args).at("error"), "a person has undone it", "use a new key")
		}
		r.want(p.ok("party__search", `{}`), "total=0")
	})
}

func TestAnUndoFollowsUpgrades(t *testing.T) {
	eachRig(t, func(r *rig) {
		r.must(r.installKit("kit", "1.0.0", `field = [
			{ name = "left", class = "none" }, { name = "right", class = "none" }, { name = "old", class = "none" },
			{ name = "size", class = "none", kind = "select", options = ["s", "m", "l"] },
			{ name = "count", class = "none", kind = "number" }, { name = "twice", class = "none", kind = "number", computed = "count * 2" }]`))
		p := r.person()
		create := func() reply { return p.ok("kit__create", `{"left":"L","right":"R","old":"O","size":"s","count":1}`) }
		a, b, c := create(), create(), create()
		updated := p.ok("kit__update", withID(a.at("value.id"), `,"left":"L2","old":"O2","size":"l","count":5`))
		deleted := p.ok("kit__delete", withID(b.at("value.id"), ""))
		negative := p.ok("kit__create", `{"count":-1}`)
		mended := p.ok("kit__update", withID(negative.at("value.id"), `,"count":1`))

		r.must(r.installKit("box", "2.0.0", `field = [
			{ name = "port", class = "none" }, { name = "right", class = "none" }, { name = "left", class = "none" },
			{ name = "size", class = "none", kind = "select", options = ["s", "m", "l"] },
			{ name = "count", class = "none", kind = "number" }, { name = "twice", class = "none", kind = "number", computed = "count * 20" },
			{ name = "maker", class = "none", required = true }, { name = "colour", class = "none", default = "red" }]
			assert = [{ that = "count > 0", message = "needs a count" }]
			[[migration]]
			version = "2.0.0"
			op = "rename"
			model = "kit"
			to = "box"
			`+migration("rename", "left", `to = "port"`)+migration("drop", "old", "")+
			migration("map_option", "size", `from = "s"`+"\n"+`to = "m"`)+migration("fill", "maker", `value = "Acme"`)))
		p.undone(updated, deleted)
		for _, made := range []reply{a, b} {
			r.want(p.history("box", made.at("value.id")), "value.port=L", "value.left=null", "value.right=R", "value.size=m",
				"value.twice=20", "value.maker=Acme", "value.colour=red", "history.2.changes.0.field=port")
		}
		p.wontUndo(mended, "would break a rule: needs a count")

		painted := p.ok("box__update", withID(c.at("value.id"), `,"colour":"blue"`))
		p.wontUndo(c, "was changed since (Colour)")
		p.undone(painted, c)

		r.must(r.installKit("crate", "3.0.0", `field = [{ name = "port", class = "none" }]
			[[migration]]
			version = "3.0.0"
			op = "drop"
			model = "box"`))
		p.wontUndo(a, "no longer installed")
		if n := r.countHistory(); n != 0 {
			r.Errorf("%d entries outlive their model", n)
		}
	})
}

func migration(op, field, rest string) string {
	return fmt.Sprintf("[[migration]]\nversion = \"2.0.0\"\nop = %q\nmodel = \"kit\"\nfield = %q\n%s\n", op, field, rest)
}

func TestAnUndoKeepsTheValuesOfAnUninstalledModule(t *testing.T) {
	eachRig(t, func(r *rig) {
		p := r.person()
		content := `{"party_id":"` + p.ok("party__create", `{"name":"Acme"}`).at("value.id") + `","lines":[{"description":"Tea","unit_price_minor":100}]}`
		order := p.ok("sale_order__create", content).at("value.id")
		p.ok("sale_order__confirm", withID(order, ""))
		invoice := withID(p.ok("invoice__list", `{}`).at("value.0.id"), "")

		r.setActive("sales", false)
		p.undone(p.ok("invoice__delete", invoice))
		r.lacks(p.ok("invoice__get", strings.Replace(invoice, "}", `,"history":true}`, 1)).text, order)
		r.setActive("sales", true)
		r.want(p.ok("invoice__get", invoice), "value.sale_order_id="+order)
	})
}

func (r *rig) setActive(module string, active bool) {
	r.must(r.store.Write(r.Context(), func(tx *store.Tx) error {
		tx.Invalidate()
		_, err := tx.Exec(r.Context(), `UPDATE modules SET active = $1 WHERE id = $2`, active, module)
		return err
	}))
}
