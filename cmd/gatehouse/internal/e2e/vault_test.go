package e2e

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	vaultSchema = `
CREATE TABLE customers (id int PRIMARY KEY, email text UNIQUE, city text);
CREATE TABLE newsletter (id serial PRIMARY KEY, address text);
INSERT INTO customers VALUES (1, 'ann@hidden.example', 'Oslo'), (2, 'bob@hidden.example', 'Rome');`

	vaultPolicy = `
table_access: {default: read_write}
column_masks:
  customers: {email: token}
  newsletter: {address: token}
`
)

// serveVault has customers in SQL, under the mask token. ada may do anything.
func serveVault(t *testing.T, policy string) (*site, *server, shop) {
	t.Helper()
	s := newSite(t)
	db := s.addShop()
	db.execute(vaultSchema)
	s.file("policy.yaml", vaultPolicy+policy)
	s.person("ada", "platform.admin")
	return s, s.serve(), db
}

func (a agent) queryWith(sql string, params ...any) doc {
	a.server.t.Helper()
	return a.call("query", object{"sql": sql, "params": params, "intent": "a test"})
}

func TestATokenGoesBetweenSQLAndRecords(t *testing.T) {
	t.Parallel()
	s, srv, db := serveVault(t, "")
	token := s.token("ada", "sql.write,base.user")
	a, person := srv.session(token), srv.restLogin("ada")

	a.query("SELECT email FROM customers WHERE id = 1").want("rows.0.email", "EMAIL_1")
	id := content(a.call("party__create", object{"name": "Ann", "email": "EMAIL_1"}), false).want("value.email", "EMAIL_1").text("value.id")
	wantWords(t, person.run("party/get", object{"id": id}).String(), "ann@hidden.example")

	id = person.run("party/create", object{"name": "Bob", "email": "bob@hidden.example", "phone": "555"}).text("id")
	bob := content(a.call("party__get", object{"id": id}), false).want("value.email", "EMAIL_2")
	content(a.queryWith("SELECT id, email FROM customers WHERE email = $1", "EMAIL_2"), false).want("rows.0.id", 2).want("rows.0.email", "EMAIL_2")
	content(a.queryWith("INSERT INTO newsletter (address) VALUES ($1) RETURNING address", "EMAIL_2"), false).want("rows.0.address", "EMAIL_2")
	db.wantRows("newsletter WHERE address = 'bob@hidden.example'", 1)

	content(a.queryWith("SELECT $1::text AS echo", "EMAIL_1"), false).want("rows.0.echo", "EMAIL_1")
	content(a.queryWith("UPDATE customers SET city = $1 WHERE id = 1", "EMAIL_1"), true).want("policy_rule", "column_masking")
	content(a.queryWith("INSERT INTO newsletter (address) VALUES ($1)", bob.text("value.phone")), true).want("policy_rule", "column_masking")
	wantWords(t, content(srv.session(token).queryWith("SELECT id FROM customers WHERE email = $1", "EMAIL_1"), true).text("reason"), "another session")
	wantNoWords(t, srv.auditLog().String()+srv.log(), "hidden.example")
}

func TestAnUnmaskedAgentCannotReadATokenBack(t *testing.T) {
	t.Parallel()
	s, srv, _ := serveVault(t, "")
	a := srv.session(s.token("ada", "sql.read,base.user,privacy.unmasked"))
	a.query("SELECT email FROM customers WHERE id = 1").want("rows.0.email", "EMAIL_1")
	for tool, arguments := range map[string]object{
		"party__create":      {"name": "Ann", "email": "EMAIL_1"},
		"party__search":      {"filter": []object{{"field": "email", "op": "eq", "value": "EMAIL_1"}}},
		"party__bulk_create": {"rows": []object{{"name": "EMAIL_1"}}},
	} {
		answer := a.call(tool, arguments).String()
		wantWords(t, answer, "mask token")
		wantNoWords(t, answer, "hidden.example")
	}
	wantNoWords(t, content(a.call("party__search", object{}), false).String(), "hidden.example")
}

func TestAHeldWriteKeepsItsTokens(t *testing.T) {
	t.Parallel()
	s, srv, db := serveVault(t, "approvals: {writes: true}\nundo: {keep_days: 1}")
	token := s.token("ada", "sql.write,privacy.unmasked")
	a, person := srv.session(token), srv.restLogin("ada")
	a.query("SELECT email FROM customers ORDER BY id").want("rows.1.email", "EMAIL_2")
	plan := a.held("write", object{"intent": "a test", "statements": []object{
		{"sql": "DELETE FROM customers WHERE email = 'EMAIL_2' RETURNING email"},
		{"sql": "INSERT INTO newsletter (address) VALUES ($1) RETURNING address", "params": []string{"EMAIL_2"}},
	}}).text("plan_id")
	a.send("DELETE /mcp", "")

	shown := person.plan(plan).want("effect.row_count", 2).String() + person.approve(plan).is(200).json().String() + person.plan(plan).String()
	db.wantRows("newsletter WHERE address = 'bob@hidden.example'", 1)
	db.wantRows("customers", 1)
	outcome := content(srv.session(token).call("plan__get", object{"id": plan}), false)
	outcome.want("value.result.results.0.rows.0.email", "EMAIL_3").want("value.result.results.1.rows.0.address", "EMAIL_3")

	shown += s.run("undo", plan)
	db.wantRows("customers WHERE email = 'bob@hidden.example'", 1)
	wantNoWords(t, shown+outcome.String()+srv.auditLog().String()+srv.log(), "hidden.example")
}

func TestASavedQueryTakesAndGivesTokens(t *testing.T) {
	t.Parallel()
	s, srv, db := serveVault(t, "")
	s.run("module", "install", s.file("letters.toml", `
[module]
id = "letters"
version = "1.0.0"
provider = "sql"
name = "Letters"

[[tool]]
name = "find"
description = "Find customers."
group = "letters.user"
statement = "SELECT id, email FROM customers WHERE $1::text IS NULL OR email = $1 ORDER BY id"
parameter = [{ name = "email", type = "text", description = "An address.", optional = true }]

[[tool]]
name = "subscribe"
description = "Add an address."
group = "letters.user"
statement = "INSERT INTO newsletter (address) VALUES ($1)"
parameter = [{ name = "email", type = "text", description = "An address." }]

[[tool]]
name = "fixed"
description = "Nothing here is the agent's."
group = "letters.user"
statement = "UPDATE customers SET city = 'EMAIL_1' WHERE email = ANY($1) OR email IN ($2, $3, 'EMAIL_2')"
parameter = [
  { name = "own", type = "text", list = true, attribute = "emails" },
  { name = "usual", type = "text", description = "A default.", default = "EMAIL_1" },
  { name = "choice", type = "text", description = "A choice.", enum = ["EMAIL_2"] },
]
`))
	s.run("user", "set-attributes", "ada", "emails={EMAIL_1}")
	a := srv.session(s.token("ada", "letters.user"))
	content(a.call("letters__find", object{}), false).want("rows.1.email", "EMAIL_2")
	content(a.call("letters__find", object{"email": "EMAIL_2"}), false).want("rowCount", 1).want("rows.0.id", 2).want("note", nil)
	content(a.call("letters__subscribe", object{"email": "EMAIL_2"}), false).want("rowCount", 1)
	db.wantRows("newsletter WHERE address = 'bob@hidden.example'", 1)
	content(a.call("letters__fixed", object{"choice": "EMAIL_2"}), false).want("rowCount", 0)
	wantNoWords(t, srv.auditLog().String(), "hidden.example")
}

func TestAWholeJobWithACompactCredential(t *testing.T) {
	t.Parallel()
	s, srv, db := serveVault(t, "approvals: {writes: true}\nnotes: {tables: {newsletter: Who gets the monthly mailing}}")
	client := s.officialClient(srv.httpTransport(s.token("ada", "sql.write,base.user,crm.user", "--compact")), sessionRevision)
	var received string
	call := func(tool string, arguments object, isError bool) doc {
		t.Helper()
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		must(t, err)
		received += encode(result)
		return content(parse(t, encode(object{"result": result})), isError)
	}
	listed, err := client.ListTools(t.Context(), nil)
	must(t, err)
	tools := parse(t, encode(listed.Tools))
	wantList(t, tools.each("name"), "call_read call_write describe_schema find_tools plan__get query write")
	tools.find("name", "query").want("annotations.readOnlyHint", true)
	wantWords(t, client.InitializeResult().Instructions, "describe_schema", "find_tools", "EMAIL_7")

	tables := call("describe_schema", object{"text": "Add the customer from Oslo to the monthly mailing", "limit": 2}, false).at("tables")
	wantWords(t, tables.find("name", "customers").String(), "masked: token")
	tables.find("name", "newsletter").want("access", "read_write")

	found := call("query", object{"sql": "SELECT email, id FROM customers WHERE city = 'Oslo'", "intent": "find the customer"}, false)
	email := found.want("columns.0.name", "email").want("rows.0.1", 1).want("rows.0.0", "EMAIL_1").text("rows.0.0")

	create := call("find_tools", object{"text": "add a customer"}, false).at("tools.0").want("name", "party__create")
	party := call(create.text("call_with"), object{"tool": create.text("name"), "arguments": object{"name": "From Oslo", "email": email}}, false)
	person := srv.restLogin("ada")
	person.run("party/get", object{"id": party.text("value.id")}).want("email", "ann@hidden.example")

	insert := object{"sql": "INSERT INTO newsletter (address) VALUES ($1) RETURNING id, address", "params": []string{email}}
	wantWords(t, call("query", object{"sql": insert["sql"], "params": insert["params"], "intent": "subscribe"}, true).text("reason"), "the tool write")
	plan := call("write", object{"statements": []object{insert}, "intent": "subscribe"}, false).want("status", "approval_required").text("plan_id")
	db.wantRows("newsletter", 0)
	person.approve(plan).is(200)
	call("plan__get", object{"id": plan}, false).want("value.status", "approved").want("value.result.results.0.rows.0.address", email)
	db.wantRows("newsletter WHERE address = 'ann@hidden.example'", 1)

	log := srv.auditLog().String()
	wantWords(t, log, "party__create")
	wantNoWords(t, received+log, "hidden.example")
}
