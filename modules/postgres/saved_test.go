package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/providertest"
	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/bouncertest"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/manifest"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const savedSchema = `
CREATE DOMAIN cents AS int CHECK (VALUE >= 0);
CREATE TABLE customer (id int PRIMARY KEY, store int, email text, note text, credit cents, seen timestamp);
CREATE TABLE card (number text);
INSERT INTO customer VALUES (1, 1, 'ann@secret.test', 'a', 0, '2026-01-01'), (2, 2, 'bob@secret.test', 'b', 0, '2026-01-02'), (3, 2, 'cy@secret.test', 'c', 0, NULL);`

const savedPolicy = keepUndo + `
table_access: {default: read}
profiles:
  - name: open
    table_access: {default: read_write}
  - name: desk
    table_access: {default: read_write, tables: {card: deny}}
    column_masks: {customer: {email: full-redact}}
    row_filters: {customer: "store = attribute('store')::int"}
`

const savedHead = `[module]
id = "desk"
version = "1.0.0"
provider = "sql"
[sql]
profile = "desk"
`

const savedManifest = savedHead + `
[[tool]]
name = "find"
description = "Find customers."
group = "desk.user"
statement = "SELECT id, email FROM customer WHERE id = ANY($1) AND ($2::timestamp IS NULL OR seen >= $2) ORDER BY id;"
parameter = [
  { name = "ids", type = "integer", list = true, description = "Their ids." },
  { name = "since", type = "timestamp", optional = true, description = "Seen since." },
]

[[tool]]
name = "annotate"
description = "Note something."
group = "desk.user"
approval = true
statement = "UPDATE customer SET note = $2 || ' by ' || $3 WHERE id = $1 RETURNING note"
parameter = [
  { name = "id", type = "integer", description = "The customer." },
  { name = "note", type = "text", description = "The note." },
  { name = "clerk", type = "text", attribute = "badge" },
]

[[tool]]
name = "add"
description = "Add a customer."
group = "desk.user"
statement = "INSERT INTO customer (id, store, credit) VALUES ($1, $2, $3)"
parameter = [
  { name = "id", type = "integer", description = "The id." },
  { name = "store", type = "integer", attribute = "store" },
  { name = "credit", type = "integer", description = "In cents.", default = 5 },
]
`

// A savedDesk is a provider, and a registry that installs into it.
type savedDesk struct {
	t *testing.T
	*Provider
	url string
}

func newSavedDesk(t *testing.T, policy string) savedDesk {
	t.Helper()
	url := execute(t, storetest.Database(t), savedSchema)
	return savedDesk{t, start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, policy), ApplyFile: true}), url}
}

func (d savedDesk) installer() Installer {
	return Installer{func(context.Context) (*Provider, error) { return d.Provider, nil }}
}

func (d savedDesk) registry() *registry.Registry {
	return registry.New(d.store, map[string]registry.Host{ModuleProvider: d.installer()})
}

func (d savedDesk) change(action registry.Action, text string) string {
	d.t.Helper()
	source := registry.Source{Name: "desk.toml", Text: text}
	plan, err := d.registry().Plan(d.t.Context(), action, source)
	if err == nil {
		_, err = d.registry().Apply(d.t.Context(), "operator", action, source, plan.Digest)
	}
	if err != nil {
		d.t.Fatal(err)
	}
	return strings.Join(plan.Changes[0].Steps, "\n")
}

func (d savedDesk) refusal(text string) string {
	d.t.Helper()
	_, err := d.registry().Install(d.t.Context(), "operator", registry.Source{Name: "desk.toml", Text: text})
	if _, refused := errors.AsType[*registry.RefusedError](err); !refused {
		d.t.Fatalf("got %v, want a refusal of\n%s", err, text)
	}
	return err.Error()
}

// under restarts the provider with another policy.
func (d savedDesk) under(policy string) savedDesk {
	d.Provider = start(d.t, d.store, Config{URL: d.url, PolicyFile: policyFile(d.t, policy), ApplyFile: true, Getenv: func(string) string { return d.url }})
	return d
}

func (d savedDesk) tool(name string) *tool.Tool {
	d.t.Helper()
	catalog, err := d.Catalog(d.t.Context())
	if err != nil {
		d.t.Fatal(err)
	}
	for _, offered := range catalog.Tools {
		if offered.Name == name {
			return offered
		}
	}
	d.t.Fatalf("there is no tool %s", name)
	return nil
}

func (d savedDesk) step(c tool.Caller, name, args string) tool.Step {
	d.t.Helper()
	step, err := prepare(d.t, d.tool(name), c, args)
	if err != nil {
		d.t.Fatal(err)
	}
	return step
}

// call gives the answer, the denial or the error.
func (d savedDesk) call(c tool.Caller, name, args string) string {
	d.t.Helper()
	step := d.step(c, name, args)
	if step.Denial != nil {
		return step.Denial.Rule + ": " + step.Denial.Reason
	}
	result, err := step.Run(d.t.Context(), tool.Scope{})
	if failure, ok := errors.AsType[*tool.Error](err); ok && failure.Class == tool.ClassStale {
		return d.call(c, name, args)
	} else if ok {
		return encode(d.t, failure.Body)
	} else if err != nil {
		d.t.Fatal(err)
	}
	return string(result.JSON)
}

func savedClerk(groups ...string) tool.Caller {
	c := holder(append(groups, "desk.user")...)
	c.Attributes = map[string]string{"store": "2", "badge": "B_1"}
	return c
}

func savedTool(statement string, types ...string) string {
	text := fmt.Sprintf("[[tool]]\nname = 'one'\ndescription = 'One.'\ngroup = 'desk.user'\nstatement = %q\n", statement)
	for i, keys := range types {
		text += fmt.Sprintf("[[tool.parameter]]\nname = 'p%d'\ndescription = 'A value.'\ntype = %s\n", i+1, keys)
	}
	return text
}

func TestASavedQueryRunsUnderItsProfile(t *testing.T) {
	t.Parallel()
	d := newSavedDesk(t, savedPolicy)
	has(t, d.change(registry.Install, savedManifest), "under the profile desk",
		"Add desk__find for desk.user. It reads public.customer. The policy masks some of its columns. A row filter limits its rows.",
		"It writes public.customer, and needs approval.", "-- $3 clerk: text, from the caller's attribute badge\nUPDATE customer",
		"-- $1 ids: list of integer, as integer[]")
	for name, kind := range map[string]tool.Kind{"desk__find": tool.Read, "desk__add": tool.Write, "desk__annotate": tool.Destructive} {
		if got := d.tool(name).Access.Kind; got != kind {
			t.Errorf("%s has the kind %d, want %d", name, got, kind)
		}
	}

	compact := savedClerk()
	compact.Compact = true
	for _, c := range []tool.Caller{savedClerk(), savedClerk("sql.open.read", "sql.open.write", groupRead), compact} {
		answer := d.call(c, "desk__find", `{"ids":[1,2]}`)
		has(t, answer, `"rows":[{"id":2,"email":`, `"rowCount":1`)
		lacks(t, answer, "secret.test")
	}
	has(t, d.call(savedClerk(), "desk__find", `{"ids":[2],"since":"2026-01-02T01:00:00+01:00"}`), `"rowCount":1`)
	has(t, d.call(holder("desk.user"), "desk__find", `{"ids":[2]}`), "row_filter: ", "`store`")
	if facts := d.step(savedClerk(), "desk__find", `{"ids":[2]}`).Facts; facts.Profile != "desk" || facts.Intent != "" || len(facts.Tables) != 1 {
		t.Errorf("the log would get %+v", facts)
	}

	lacks(t, string(d.tool("desk__add").Input), "store")
	has(t, d.call(savedClerk(), "desk__add", `{"id":4,"store":1}`), "invalid_arguments")
	has(t, d.call(holder("desk.user"), "desk__add", `{"id":4}`), manifest.RuleAttribute, "`store`")
	has(t, d.call(savedClerk(), "desk__add", `{"id":4.0}`), `"rowCount":1`)
	holds(t, d.url, "(SELECT store = 2 AND credit = 5 FROM customer WHERE id = 4)")
	readOnly := savedClerk()
	readOnly.ReadOnly = true
	has(t, d.call(readOnly, "desk__add", `{"id":5}`), "scope: ")

	catalog, err := d.Catalog(t.Context())
	if err != nil || find(t, d.Provider, savedClerk(), "query") != nil {
		t.Errorf("a caller of saved queries has query: %v", err)
	}
	lacks(t, catalog.InstructionsFor(savedClerk()), "describe_", "list_tables")
	has(t, catalog.InstructionsFor(savedClerk(groupRead)), "describe_")
}

func TestAnInstallChecksSavedQueries(t *testing.T) {
	t.Parallel()
	d := newSavedDesk(t, savedPolicy)
	const byID = "SELECT note FROM customer WHERE id = $1"
	for text, want := range map[string]string{
		savedTool("SELECT * FROM card"):                                   "desk.toml:11: `one` is denied by the rule table_access",
		savedTool("DELETE FROM customer"):                                 "desk.toml:11: `one` is denied by the rule dangerous_statement",
		savedTool("SELECT nick FROM customer"):                            `nick`,
		savedTool("SELECT * FROM absent"):                                 `absent`,
		savedTool(byID):                                                   "desk.toml:11: `one` has no parameter for its $1",
		savedTool(byID, "'integer'", "'text'"):                            "has no $2 in its statement for the parameter `p2`",
		savedTool("SELECT $1 IS NULL", "'text'"):                          "desk.toml:11: Postgres refuses `one`: could not determine data type of parameter $1",
		savedTool(byID, "'boolean'"):                                      "desk.toml:15: `p1` has the type boolean, and Postgres takes $1 for integer",
		savedTool("EXPLAIN "+byID, "'integer'"):                           "`one` starts with EXPLAIN, and only a SELECT",
		savedTool(byID, "'number'"):                                       "has the type number",
		savedTool(byID, "'integer'\nlist = true"):                         "has the type list of integer",
		savedTool("SELECT 1 = ANY($1)", "'integer'"):                      "takes $1 for integer[]",
		savedTool("SELECT $1::date", "'timestamp'"):                       "takes $1 for date",
		savedTool("UPDATE customer SET credit=$1 WHERE id = 1", "'date'"): "has the type date",
	} {
		has(t, d.refusal(savedHead+text), want)
	}
	has(t, d.refusal(strings.Replace(savedManifest, `profile = "desk"`, `profile = "dsek"`, 1)), "desk.toml:6: in the stored policy", "has open, desk")
	has(t, d.refusal(strings.Replace(savedManifest, `profile = "desk"`, ``, 1)), "`annotate` is denied", "`add` is denied")
	has(t, d.under("databases: [{name: a, url: '${URL}'}, {name: b, url: '${URL}'}]").refusal(savedManifest), "[sql] needs `database`: use one of a, b")
	has(t, savedDesk{t, start(t, newStore(t), Config{}), ""}.refusal(savedManifest), "desk.toml:4: ", "GATEHOUSE_SQL_URL")
	has(t, d.under("role: pg_monitor\nprofiles: [{name: desk}]").refusal(savedHead+savedTool(byID, "'integer'")), "permission denied for table customer")
	holds(t, d.url, "(SELECT count(*) = 3 FROM customer)")
}

func TestASavedQueryNeverFallsBack(t *testing.T) {
	t.Parallel()
	d := newSavedDesk(t, savedPolicy)
	d.change(registry.Install, savedManifest)
	rows, err := store.Modules(t.Context(), d.store)
	if err != nil || d.installer().Recheck(t.Context(), rows[0]) != nil {
		t.Fatalf("a new module doesn't pass: %v", err)
	}
	const args = `{"ids":[2]}`
	for policy, want := range map[string]string{
		"table_access: {default: read}":                                        "no longer has its profile, `desk`",
		"databases: [{name: other, url: '${URL}', profiles: [{name: desk}]}]":  "no longer has its database",
		"profiles: [{name: desk, table_access: {tables: {customer: deny}}}]\n": "You can't change the statement of desk__find",
	} {
		changed := d.under(policy)
		has(t, changed.call(savedClerk(groupRead), "desk__find", args), want)
		if changed.installer().Recheck(t.Context(), rows[0]) == nil {
			t.Errorf("the module still passes under %s", policy)
		}
	}
	has(t, savedDesk{t, start(t, d.store, Config{}), ""}.call(savedClerk(), "desk__find", args), ruleSavedUnavailable, "GATEHOUSE_SQL_URL")

	d = d.under("profiles: [{name: desk}]")
	has(t, d.call(savedClerk(), "desk__find", args), `"rowCount":1`)
	execute(t, d.url, "ALTER TABLE customer RENAME seen TO seen_at")
	answer := d.call(savedClerk(), "desk__find", args)
	has(t, answer, "42703", "no longer fits the database")
	lacks(t, answer, "seen_at", "position")
}

func TestASavedPlanHoldsForOneRevision(t *testing.T) {
	t.Parallel()
	const args = `{"id":2,"note":"n"}`
	for _, policy := range []string{savedPolicy, "approvals: {trial_runs: false}\n" + savedPolicy} {
		d := newSavedDesk(t, policy)
		d.change(registry.Install, savedManifest)
		step := d.step(savedClerk(), "desk__annotate", args)
		if got := fmt.Sprint(step.Hold.Rule, step.Approvers, step.Attributes); got != "saved_query_approval[sql.desk.approver sql.approver] map[badge:B_1 store:2]" {
			t.Errorf("the plan would have %s", got)
		}
		shown := preview(t, step)

		has(t, d.change(registry.Upgrade, strings.Replace(savedManifest, "' by '", "' for '", 1)), "Change desk__annotate", "Keep desk__find")
		upgraded := d.step(savedClerk(), "desk__annotate", args)
		_, err := approve(t, upgraded, shown)
		has(t, inWords(err), "an upgrade has changed the statement")
		if classOf(err) != tool.ClassConflict || preview(t, upgraded).Target == shown.Target {
			t.Errorf("the old plan stands for the new statement: %v", err)
		}
		holds(t, d.url, "(SELECT note = 'b' FROM customer WHERE id = 2)")

		d.change(registry.Upgrade, strings.Replace(savedManifest, "Note something.", "Add a note.", 1))
		if _, err := approve(t, d.step(savedClerk(), "desk__annotate", args), shown); err != nil {
			t.Error(err)
		}
		holds(t, d.url, "(SELECT note = 'n by B_1' FROM customer WHERE id = 2)")
	}
}

func TestASavedResultIsRecalledOnlyAsItRan(t *testing.T) {
	t.Parallel()
	d := newSavedDesk(t, "profiles: [{name: desk, table_access: {default: read_write}}]")
	d.change(registry.Install, savedManifest)
	step := d.step(savedClerk(), "desk__annotate", `{"id":2,"note":"n"}`)
	kept, err := approve(t, step, preview(t, step))
	if err != nil {
		t.Fatal(err)
	}
	recalled := func(c tool.Caller) string {
		args := map[string]any{"id": json.Number("2"), "note": "n"}
		result, err := d.tool("desk__annotate").Recall(t.Context(), tool.Call{Caller: c, Args: args}, kept)
		if err != nil {
			t.Fatal(err)
		}
		return string(result.JSON)
	}
	has(t, recalled(savedClerk()), "n by B_1")
	moved := savedClerk()
	moved.Attributes["badge"] = "B_2"
	lacks(t, recalled(moved), "n by B_1", "SELECT", "upgrade")
	has(t, recalled(moved), "your attributes have changed")
	lacks(t, recalled(holder("desk.user")), "n by B_1")
	d.change(registry.Upgrade, strings.Replace(savedManifest, "RETURNING note", "RETURNING id", 1))
	lacks(t, recalled(savedClerk()), "n by B_1", "SELECT", "policy")
	has(t, recalled(savedClerk()), "an upgrade has since changed the statement of desk__annotate")
}

func TestAHeldReadStaysARead(t *testing.T) {
	t.Parallel()
	const policy = "functions: {allow: [sneak]}\nprofiles: [{name: desk, table_access: {default: read}}]\n"
	held := func(statement string) string {
		return savedHead + strings.Replace(savedTool(statement, "'integer'"), "statement", "approval = true\nstatement", 1)
	}
	d := newSavedDesk(t, policy)
	execute(t, d.url, `CREATE FUNCTION insert_card() RETURNS int LANGUAGE sql AS 'INSERT INTO card VALUES (1) RETURNING 1';
		CREATE FUNCTION sneak() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN insert_card(); END'`)
	has(t, d.change(registry.Install, held("SELECT note FROM customer WHERE id = $1")), "It reads public.customer, and needs approval.")
	step := d.step(savedClerk(), "desk__one", `{"p1":2}`)
	shown := preview(t, step)
	if d.tool("desk__one").Access.Kind != tool.Write || step.Hold == nil || shown.Summary != "Read public.customer" || shown.RowCount != nil || shown.Undoable {
		t.Errorf("got the hold %v and the effect %+v", step.Hold, shown)
	}
	execute(t, d.url, "UPDATE customer SET note = 'later' WHERE id = 2")
	result, err := approve(t, step, shown)
	has(t, fmt.Sprint(string(result.JSON), err), `"rows":[{"note":"later"}]`)
	for _, today := range []struct{ policy, want string }{
		{"column_masks: {customer: {note: full-redact}}\n" + policy, "are withheld, as the policy"},
		{policy, `"rows":[{"note":"later"}]`},
	} {
		d = d.under(today.policy)
		recalled, err := d.tool("desk__one").Recall(t.Context(), tool.Call{Caller: savedClerk(), Args: map[string]any{"p1": json.Number("2")}}, result)
		has(t, fmt.Sprint(string(recalled.JSON), err), today.want)
	}

	d.url = execute(t, storetest.Database(t), savedSchema)
	_, err = approve(t, d.under(policy).step(savedClerk(), "desk__one", `{"p1":2}`), shown)
	has(t, inWords(err), "another database")

	d.change(registry.Upgrade, held("SELECT sneak() + $1"))
	has(t, d.call(savedClerk(), "desk__one", `{"p1":2}`), "25006")
}

func TestABoundThatWouldRefuseTokensIsRefused(t *testing.T) {
	t.Parallel()
	d := newSavedDesk(t, "profiles: [{name: desk, table_access: {default: read_write}, column_masks: {customer: {email: token}}}]")
	const byEmail = "SELECT id FROM customer WHERE email = $1"
	for text, key := range map[string]string{
		savedTool(byEmail, "'text'\npattern = '@'"):                                                      "pattern",
		savedTool("SELECT id FROM customer WHERE email = ANY($1)", "'text'\nlist = true\npattern = '@'"): "pattern",
		savedTool("UPDATE customer SET email = $1 WHERE id = 1", "'text'\nmax_length = 5"):               "max_length",
	} {
		has(t, d.refusal(savedHead+text), "`p1` is compared with or stored in a column with the mask `token`", "`"+key+"` would be checked")
	}
	d.change(registry.Install, savedHead+savedTool(byEmail+" AND note = $2", "'text'", "'text'\npattern = '^a'"))
}

func TestASavedQueryNamesABadAttribute(t *testing.T) {
	t.Parallel()
	d := newSavedDesk(t, "profiles: [{name: desk, table_access: {default: read_write}}]")
	const store = "'integer'\nattribute = 'store'"
	d.change(registry.Install, savedManifest)
	for _, c := range []struct{ statement, keys, value, want string }{
		{"SELECT id FROM customer WHERE store = $1 AND id = $2", store, "abc", "the attribute `store` is no valid integer"},
		{"SELECT id FROM customer WHERE store = ANY($1) AND id = $2", "'text'\nlist = true\nattribute = 'store'", "{1,abc}", "the attribute `store` is no valid integer[]"},
		{"UPDATE customer SET credit = $1 WHERE id = $2", store, "-1", "the attribute `store` is no valid cents"},
		{"SELECT $1::int / ($2::int - 1)", store, "2", "division by zero"},
	} {
		d.change(registry.Upgrade, savedHead+savedTool(c.statement, c.keys, "'integer'"))
		clerk := savedClerk()
		clerk.Attributes["store"] = c.value
		has(t, d.call(clerk, "desk__one", `{"p2":1}`), c.want)
	}
}

func TestASavedQueryGivesNoAdviceOnSQL(t *testing.T) {
	t.Parallel()
	d := newSavedDesk(t, "limits: {max_rows: 1}\n"+savedPolicy)
	d.change(registry.Install, savedManifest)
	has(t, d.call(savedClerk(), "desk__find", `{"ids":[2,3]}`), `"note":"Only the first 1 rows are shown (limits.max_rows). Tell the user that the result is not complete."`)
	d.change(registry.Upgrade, savedHead+savedTool("UPDATE customer SET store = 1 WHERE id = 2"))
	has(t, d.call(savedClerk(), "desk__one", `{}`), `"hint":"Nothing was changed."`)
}

func TestConvertedToolsInstallAndRun(t *testing.T) {
	t.Parallel()
	d := newSavedDesk(t, "table_access: {default: read_write}")
	execute(t, d.url, `CREATE TABLE books (id int, title text, format text, shelf text, price numeric, lent bool);
		CREATE TABLE loans (book_id int, member text, purpose jsonb);
		INSERT INTO books VALUES (1, 'Emma', 'cloth', 'A1', 9.5, false)`)
	for _, name := range []string{"maps", "documents"} {
		text, err := os.ReadFile("internal/toolbox/testdata/" + name + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		converted, _, err := FromToolbox(name, text, ToolboxOptions{ID: name})
		if err != nil {
			t.Fatal(err)
		}
		d.change(registry.Install, converted)
	}
	member := tool.Caller{User: "ada", Attributes: map[string]string{"email": "ada@example.test"}}
	has(t, d.call(member, "maps__find_books", `{}`), "Emma")
	has(t, d.call(member, "maps__books_by_shelf", `{"price":9.5}`), `"rowCount":1`)
	has(t, d.call(member, "maps__books_by_shelf", `{"price":9.5,"shelves":["Z1"]}`), "invalid_arguments")
	has(t, d.call(member, "documents__find_book", `{"id":1}`), "Emma")
	d.call(member, "maps__borrow", `{"book":"1"}`)
	holds(t, d.url, "(SELECT member = 'ada@example.test' AND purpose = '{}' FROM loans)")
}

func TestSavedQueriesInstallThroughPgBouncer(t *testing.T) {
	t.Parallel()
	url := bouncertest.Start(t, execute(t, storetest.Database(t), savedSchema), 1)
	d := savedDesk{t, start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, savedPolicy)}), url}
	d.change(registry.Install, savedManifest)
	has(t, d.call(savedClerk(), "desk__find", `{"ids":[2]}`), `"rowCount":1`)
}

func TestSavedQueriesConform(t *testing.T) {
	t.Parallel()
	url := execute(t, storetest.Database(t), savedSchema)
	// The suite's caller has no attributes.
	text := strings.NewReplacer(`profile = "desk"`, `profile = "open"`, `attribute = "badge"`, `description = "Who.", default = "me"`,
		`attribute = "store"`, `description = "Where.", optional = true`).Replace(savedManifest)
	providertest.Run(t, func(s *store.Store) providertest.Subject {
		d := savedDesk{t, start(t, s, Config{URL: url, PolicyFile: policyFile(t, savedPolicy)}), url}
		d.change(registry.Install, text)
		return providertest.Subject{Provider: d.Provider, Data: func() string { return contents(t, url) }, Calls: []providertest.Call{
			{Tool: "desk__find", Args: `{"ids":[1,2]}`},
			{Tool: "desk__add", Args: `{"id":9}`},
			{Tool: "desk__annotate", Args: `{"id":1,"note":"n"}`},
		}}
	})
}
