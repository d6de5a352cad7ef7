package e2e

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gatehouse/gatehouse/store/storetest"
)

const (
	defaultModuleScopes = "base.manager,crm.user,product.manager,sales.user,invoicing.manager"
	businessScopes      = defaultModuleScopes + ",helpdesk.agent,inventory.user,projects.user,purchase.manager"
	everyScope          = businessScopes + ",sql.write,platform.admin"
)

// serveEveryModule has a database, all bundled modules, and the administrator ada.
func serveEveryModule(s *site) *server {
	s.t.Helper()
	for _, module := range parse(s.t, s.run("module", "list", "--json")).items() {
		if module.text("state") != "installed" {
			s.run("module", "install", module.text("id"))
		}
	}
	srv, _ := serveApps(s, "platform.admin")
	return srv
}

// TestListSizes logs the table in docs/context.md.
func TestListSizes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv := serveEveryModule(s)
	for _, c := range []struct{ name, scopes, flags string }{
		{"every group", everyScope, ""},
		{"every group, unmasked", everyScope + ",privacy.unmasked", ""},
		{"every group, read-only", everyScope, "--read-only"},
		{"every business group", businessScopes, ""},
		{"the default modules", defaultModuleScopes, ""},
		{"sql.read", "sql.read", ""},
		{"every group, compact", everyScope, "--compact"},
		{"every group, compact, read-only", everyScope, "--compact --read-only"},
	} {
		a := srv.agent(s.token("ada", c.scopes, strings.Fields(c.flags)...))
		instructions := a.post(initialize(sessionRevision)).json().text("result.instructions")
		list := a.open(sessionRevision).post(listTools).is(200)
		tools, bytes := list.json().want("result.nextCursor", nil).at("result.tools").each("name"), len(list.body)
		t.Logf("%-32s %3d tools %7d bytes %5d a tool %5d of instructions", c.name, len(tools), bytes, bytes/len(tools), len(instructions))

		compact := strings.Contains(c.flags, "--compact")
		if compact && bytes >= 10_000 || c.flags == "" && strings.HasPrefix(c.scopes, defaultModuleScopes) && bytes >= 985*len(tools) {
			t.Errorf("%s: %d tools take %d bytes", c.name, len(tools), bytes)
		}
		for _, name := range regexp.MustCompile(`\b(find_tools|call_read|call_write|[a-z]+__[a-z]+)\b`).FindAllString(instructions, -1) {
			if !slices.Contains(tools, name) {
				t.Errorf("%s: the instructions name %s, which is not listed", c.name, name)
			}
		}
	}
}

func TestTheListNamesTheFieldsToQueryBy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, _ := serveApps(s, "platform.admin")
	const masked = "Masked, so filter with eq or in and a token: name, email, phone, address, notes."
	for scopes, isMasked := range map[string]bool{"base.user": true, "base.user,privacy.unmasked": false} {
		tools := srv.session(s.token("ada", scopes)).post(listTools).json().at("result.tools")
		for _, name := range []string{"party__list", "party__search"} {
			listed := tools.find("name", name)
			listed.want("inputSchema.properties.filter.items.properties.field.description", "name, email, phone, address, city, country, notes")
			if description := listed.text("description"); strings.Contains(description, masked) != isMasked {
				t.Errorf("%s with %s: %s", name, scopes, description)
			}
		}
	}
}

func TestEachRevisionGetsTheTitleThatItKnows(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, _ := serveApps(s, "platform.admin")
	token := s.token("ada", "crm.user")
	for revision, want := range map[string][2]string{
		statelessRevision: {"Create lead", ""}, sessionRevision: {"Create lead", ""}, "2025-06-18": {"Create lead", ""}, "2025-03-26": {"", "Create lead"},
	} {
		for _, transport := range []mcp.Transport{srv.httpTransport(token), s.stdioTransport(token)} {
			listed, err := s.officialClient(transport, revision).ListTools(t.Context(), nil)
			must(t, err)
			create := listed.Tools[slices.IndexFunc(listed.Tools, func(t *mcp.Tool) bool { return t.Name == "lead__create" })]
			if got := [2]string{create.Title, create.Annotations.Title}; got != want {
				t.Errorf("%s over %T: title and annotations.title are %q, want %q", revision, transport, got, want)
			}
		}
	}
}

func TestTheSQLToolsStayListedWithAnyNumberOfDatabases(t *testing.T) {
	t.Parallel()
	// Each database that answers keeps a connection, so all but the last are on a server that lacks them.
	missing := storetest.NewCluster(t).URL + "_missing"
	for _, c := range []struct {
		format                string
		count                 int
		compactEnum, fullEnum bool
	}{
		{"customer_db_%02d", 29, true, true}, // the longest enum of a compact list
		{"customer_db_%02d", 55, false, true},
		{"reporting_warehouse_tenant_%03d", 28, false, true},
		{"reporting_warehouse_tenant_%03d", 500, false, false},
	} {
		t.Run(fmt.Sprint(c.count), func(t *testing.T) {
			s := newSite(t)
			s.person("ada", "platform.admin")
			db, policy := s.addShop(), "databases:\n"
			var names []string
			for i := range c.count {
				names = append(names, fmt.Sprintf(c.format, i))
				url := missing
				if i == c.count-1 {
					url = db.url
				}
				policy += fmt.Sprintf("- {name: %s, url: %q, table_access: {default: read_write}}\n", names[i], url)
			}
			s.file("policy.yaml", policy)
			s = s.with("GATEHOUSE_SQL_URL=")
			srv := s.serve()
			compact, full := srv.session(s.token("ada", "sql.write,crm.user", "--compact")), srv.session(s.token("ada", "sql.write"))

			wantList(t, compact.tools(), "call_read call_write describe_schema find_tools plan__get query write")
			compactList, fullList := compact.post(listTools), full.post(listTools)
			if len(compactList.body) >= 10_000 {
				t.Errorf("the list has %d bytes", len(compactList.body))
			}
			wantNames := func(list reply, asEnum bool) {
				t.Helper()
				for _, name := range []string{"describe_schema", "query", "write"} {
					if argument := list.json().at("result.tools").find("name", name).at("inputSchema.properties.database"); asEnum {
						argument.want("enum", names)
					} else {
						wantWords(t, argument.want("enum", nil).text("description"), "list_databases")
					}
				}
			}
			wantNames(compactList, c.compactEnum)
			wantNames(fullList, c.fullEnum)

			found := content(compact.call("call_read", object{"tool": "list_databases"}), false)
			wantList(t, found.at("databases").each("name"), strings.Join(names, " "))
			query := func(database string, isError bool) doc {
				return content(compact.call("query", object{"database": database, "sql": "SELECT 7", "intent": "Check."}), isError)
			}
			query(names[c.count-1], false).want("rows.0.0", 7)
			if !c.compactEnum {
				wantWords(t, query("nowhere", true).text("reason"), "list_databases")
			}
		})
	}
}

func TestTheInstructionsFitTheRights(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	srv, _ := serveApps(s, "platform.admin")
	for scopes, writes := range map[string]bool{"sql.read": false, "sql.write": true, "sql.read,crm.user": true} {
		for _, flags := range [][]string{nil, {"--compact"}} {
			instructions := srv.agent(s.token("ada", scopes, flags...)).post(initialize(sessionRevision)).json().text("result.instructions")
			if writes {
				wantWords(t, instructions, "Some changes wait", "with `id` set to its plan_id")
				wantNoWords(t, instructions, "You can only read")
			} else {
				wantWords(t, instructions, "You can only read")
				wantNoWords(t, instructions, "Some changes wait", "plan__get", "call_write")
			}
		}
	}
}

// wantLooser checks that a listed schema has the whole one's shape and enums, and no constraint of its own.
func wantLooser(t *testing.T, path string, listed, whole any) {
	t.Helper()
	switch listed := listed.(type) {
	case object:
		whole, _ := whole.(object)
		for name := range whole {
			optional := !strings.HasSuffix(path, ".properties") && slices.Contains([]string{
				"description", "additionalProperties", "minimum", "maximum", "minLength", "maxLength", "maxItems",
			}, name)
			if _, kept := listed[name]; !kept && !optional {
				t.Errorf("%s lacks %s", path, name)
			}
		}
		for name, value := range listed {
			if _, isText := value.(string); name != "description" || !isText {
				wantLooser(t, path+"."+name, value, whole[name])
			}
		}
	case []any:
		whole, _ := whole.([]any)
		if len(listed) != len(whole) {
			t.Fatalf("%s is %v, want %v", path, listed, whole)
		}
		for i := range listed {
			wantLooser(t, path, listed[i], whole[i])
		}
	default:
		if listed != whole {
			t.Errorf("%s is %v, want %v", path, listed, whole)
		}
	}
}

// toolRequests reads a file of texts for find_tools, each with the tools that would do.
func toolRequests(t *testing.T, file string) map[string][]string {
	content, err := os.ReadFile("testdata/" + file)
	must(t, err)
	requests := map[string][]string{}
	for line := range strings.Lines(string(content)) {
		if text, want, _ := strings.Cut(line, " = "); line != "\n" && line[0] != '#' {
			requests[text] = strings.Fields(want)
		}
	}
	return requests
}

func TestFindTools(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GATEHOUSE_RATE_PER_MINUTE=100000")
	srv := serveEveryModule(s)
	compact := srv.session(s.token("ada", everyScope, "--compact"))
	find := func(text string) doc { return content(compact.call("find_tools", object{"text": text}), false) }

	for text, want := range toolRequests(t, "find_tools.txt") {
		found := find(text)
		if !slices.Contains(want, found.text("tools.0.name")) {
			t.Errorf("%q finds %s first, of %v; want %s", text, found.text("tools.0.name"), found.at("tools").each("name"), want)
		}
		if size := len(found.String()); size > 9_000 {
			t.Errorf("the answer to %q has %d bytes", text, size)
		}
	}

	untuned, first, given := toolRequests(t, "find_tools_untuned.txt"), 0, 0
	for text, want := range untuned {
		found := find(text)
		if slices.Contains(want, cmp.Or(found.text("tools.0.name"), "-")) {
			first, given = first+1, given+1
		} else if slices.ContainsFunc(found.at("tools").each("name"), func(name string) bool { return slices.Contains(want, name) }) {
			given++
		}
	}
	t.Logf("of %d untuned requests, %d get their tool first, and %d with its schema", len(untuned), first, given)
	if given*10 < len(untuned)*9 {
		t.Error("fewer than nine in ten get their tool")
	}

	for _, listed := range srv.session(s.token("ada", everyScope)).post(listTools).json().at("result.tools").items() {
		name := listed.text("name")
		found := find(name).want("tools.0.name", name).want("tools.1", nil).at("tools.0")
		if strings.Contains(name, "__") { // the SQL tools take another shape for a compact credential
			wantLooser(t, name, listed.at("inputSchema").value, found.at("inputSchema").value)
			found.want("call_with", map[string]string{"true": "call_read", "false": "call_write"}[listed.text("annotations.readOnlyHint")])
		}
	}
	wantWords(t, find("the weather").want("tools", []any{}).text("subjects"), "invoice", "party")
}

func TestTheOfficialClientWorksWithACompactToken(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.person("ada", "crm.user")
		srv, token := s.serve(), s.token("ada", "crm.user", "--compact")
		for _, revision := range []string{statelessRevision, sessionRevision, "2025-06-18", "2025-03-26"} {
			for _, transport := range []mcp.Transport{srv.httpTransport(token), s.stdioTransport(token)} {
				client := s.officialClient(transport, revision)
				listed, err := client.ListTools(t.Context(), nil)
				must(t, err)
				wantList(t, parse(t, encode(listed.Tools)).each("name"), "call_read call_write find_tools plan__get")
				call := func(tool string, arguments object, isError bool) doc {
					t.Helper()
					result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
					must(t, err)
					return content(parse(t, encode(object{"result": result})), isError)
				}
				found := call("find_tools", object{"text": "add a new lead"}, false).at("tools.0").want("name", "lead__create")
				create := func(with string, fields object, isError bool) doc {
					t.Helper()
					return call(with, object{"tool": found.text("name"), "arguments": fields}, isError)
				}
				create("call_write", object{"name": "Roof"}, true).want("inputSchema", found.at("inputSchema").value)
				create("call_write", object{"title": " "}, true).has("inputSchema")
				wantWords(t, create("call_read", object{"title": "Roof"}, true).text("error"), "call_write")
				id := create(found.text("call_with"), object{"title": "Roof", "contact_name": "Grace"}, false).text("value.id")
				lead := call("call_read", object{"tool": "lead__get", "arguments": object{"id": id}}, false).want("value.title", "Roof")
				wantWords(t, lead.text("value.contact_name"), "NAME_")
				held := call("call_write", object{"tool": "lead__delete", "arguments": object{"id": id}}, false)
				wantWords(t, held.text("instruction"), "plan__get", "with `id` set to this plan_id")
				call("plan__get", object{"id": held.text("plan_id")}, false).want("value.status", "waiting")
			}
		}
		wantNoWords(t, s.run("audit", "export"), `"tool":"call_`)
	})
}

func TestCompactIsChosenAndShownWhereReadOnlyIs(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		s.person("ada", "platform.admin")
		srv := s.serve()
		v, a := srv.visitor(), srv.register("The app")
		v.open("/security").signIn("ada")
		wantCompact := func(token string) {
			t.Helper()
			wantList(t, srv.session(token).tools(), "call_read find_tools")
		}

		tokens := a.exchange(v.open(a.authorizePath()).form("Allow").set("groups", "base.user").set("compact", "on").submit().leaves())
		wantCompact(tokens.text("access_token"))
		wantCompact(a.refresh(tokens).is(200).json().text("access_token"))

		// The choice outlasts a button that shows the form again.
		v.open("/security/tokens").form("None").set("compact", "on").submit().
			form("Create token").set("label", "The form").set("groups", "base.user").submit().is(200)
		wantCompact(s.token("ada", "base.user", "--compact", "--read-only", "--label", "The command"))
		s.token("ada", "base.user", "--label", "The plain one")

		for _, p := range []page{v.open("/security"), v.open("/manage/agents")} {
			for _, label := range []string{"The app", "The form", "The command"} {
				wantList(t, p.tags(label), "read-only compact base.user")
			}
			wantList(t, p.tags("The plain one"), "base.user")
		}
		wantWords(t, s.run("token", "list"), "read-only,compact")
		listed := parse(t, s.run("token", "list", "--json"))
		listed.find("label", "The form").want("compact", true)
		listed.find("label", "The plain one").want("compact", false)
		if n := strings.Count(s.run("audit", "export"), `"compact":true`); n != 3 {
			t.Errorf("the log has %d compact credentials, want 3", n)
		}
	})
}

func TestCompactInABrowser(t *testing.T) {
	t.Parallel()
	srv, _ := serveApps(newSite(t), "sql.read,crm.user")
	b := newBrowser(t).open(srv.url+"/security/tokens").signIn("ada").fill("Label", "Sales helper")
	script[any](b, `() => { document.querySelector("[name=compact]").click(); return true }`)
	b.shot("token-form-compact").press("Create token")
	if tools := srv.session(b.texts("#token")[0]).tools(); !slices.Contains(tools, "find_tools") {
		t.Errorf("the token has %v", tools)
	}
	b.press("Done").sees("compact").shot("security-compact").open(srv.url + srv.register("An app").authorizePath()).sees("Compact").shot("consent-compact")
}

func TestConnectSuggestsCompactForALongList(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.run("user", "add", "ada", "--groups", "platform.admin")
	cases := map[string]bool{
		"":                                  true,
		s.token("ada", defaultModuleScopes): true,
		s.token("ada", "sql.read"):          false,
		s.token("ada", "crm.user"):          false,
		s.token("ada", defaultModuleScopes, "--compact"): false,
		"not a token": false,
	}
	for _, state := range []string{"new", "started"} {
		for token, want := range cases {
			o := s.with("GATEHOUSE_TOKEN="+token).try("", "connect", "cursor")
			if o.code != 0 || strings.Contains(o.stderr, "--compact") != want || strings.Contains(o.stdout, "compact") {
				t.Errorf("a %s store, want advice %v: %+v", state, want, o)
			}
		}
		s.run("module", "list") // installs the default modules
	}
}
