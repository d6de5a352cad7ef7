package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestOfficialClient(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		srv, _, token := serveShop(s)
		for _, revision := range []string{statelessRevision, sessionRevision, "2025-06-18", "2025-03-26"} {
			for _, transport := range []mcp.Transport{srv.httpTransport(token), s.stdioTransport(token)} {
				client := s.officialClient(transport, revision)
				listed, err := client.ListTools(t.Context(), nil)
				must(t, err)
				tools := parse(t, encode(listed.Tools))
				wantList(t, tools.each("name"), "describe_schema describe_table list_tables plan__get query write")
				for _, tool := range tools.items() {
					tool.has("title", "description").want("inputSchema.type", "object").
						want("annotations.readOnlyHint", !slices.Contains([]string{"query", "write"}, tool.text("name")))
				}

				call := func(tool string, arguments object, isError bool) doc {
					t.Helper()
					result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
					must(t, err)
					return content(parse(t, encode(object{"result": result})), isError)
				}
				call("query", object{"sql": "SELECT name FROM products WHERE id = $1", "params": []int{2}, "intent": "a test"}, false).
					want("allowed", true).want("rows", []object{{"name": "Product 2"}}).want("rowCount", 1).has("auditId")
				call("query", object{"sql": "TABLE cards", "intent": "a test"}, true).want("policy_rule", "table_access")
				wantList(t, call("list_tables", nil, false).at("tables").each("name"), "orders products")
				wantList(t, call("describe_table", object{"table": "products"}, false).at("columns").each("name"), "id name price")
			}
		}
	})
}

func lines(messages ...string) string { return strings.Join(messages, "\n") + "\n" }

func TestStdioAnswersEverythingBeforeItEnds(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		db := s.addShop()
		token := s.member("writer", "sql.write")
		input := lines(initialize("2025-06-18"), initialized, listTools, "{not json",
			queryRequest(3, "SELECT 3 AS n FROM pg_sleep(0.05)"), queryRequest(4, "INSERT INTO orders (note) VALUES ('piped')"))
		answers := parseLines(t, s.with("GATEHOUSE_TOKEN="+token).feed(strings.TrimSuffix(input, "\n"), "mcp"))

		wantList(t, answers.each("id"), " 1 2 3 4")
		answers.find("id", "").want("error.code", -32700)
		answers.find("id", "1").want("result.protocolVersion", "2025-06-18")
		wantList(t, answers.find("id", "2").at("result.tools").each("name"), "describe_schema describe_table list_tables plan__get query write")
		content(answers.find("id", "3"), false).want("rows.0.n", 3)
		db.wantRows("orders", 1)

		executed := 0
		for _, row := range parseLines(t, s.run("audit", "export")).items() {
			if row.text("event_type") == "EXECUTED" {
				executed++
			}
		}
		if executed != 2 {
			t.Errorf("the log has %d outcomes, want 2", executed)
		}
	})
}

func TestStdioNeedsAToken(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	token := s.member("reader", "sql.read")
	if o := s.try(lines(ping), "mcp"); o.code == 0 || o.stdout != "" || !strings.Contains(o.stderr, "GATEHOUSE_TOKEN") {
		t.Errorf("without a token: %+v", o)
	}
	s.wantExit(1, "token", "mcp", "--token", "wrong")
	parse(t, s.feed(lines(initialize(sessionRevision)), "mcp", "--token", token)).has("result")
	parse(t, s.with("OBOP_TOKEN="+token).feed(lines(initialize(sessionRevision)), "mcp")).has("result")
}

func TestStdioSurvivesALineOverTheLimit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	input := lines(initialize(sessionRevision), initialized, queryRequest(9, strings.Repeat(" ", 2<<20)), listTools)
	answers := parseLines(t, s.feed(input, "mcp", "--token", s.member("reader", "sql.read")))
	wantWords(t, answers.find("id", "").text("error.message"), "1 MiB")
	answers.find("id", "2").has("result")
}
