package e2e

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestTheHabitsOfRealClientsAreAccepted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addShop()
	token := s.member("ada", "sql.read,crm.user")
	srv := s.serve()
	client := s.officialClient(srv.httpTransport(token), statelessRevision)
	call := func(name string, arguments object, isError bool) doc {
		t.Helper()
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
		must(t, err)
		return content(parse(t, encode(object{"result": result})), isError)
	}

	call("query", object{"sql": "SELECT 1 AS n", "intent": "a test", "params": nil, "idempotency_key": "", "toolCallId": "call_1"}, false).want("rows.0.n", 1)
	call("query", object{"sql": "SELECT $1::int AS n", "intent": "a test", "params": "[7]", "wait_for_previous": true}, false).want("rows.0.n", 7)
	wantWords(t, srv.auditLog().String(), `"params":[7]`)
	wantWords(t, call("list_tables", object{"schema": "", "intent": nil}, false).String(), "orders")
	call("describe_table", object{"table": "orders", "schema": nil}, false)
	call("lead__list", object{"limit": "5", "offset": nil, "filter": "[]", "order": ""}, false).want("status", "ok")
	wantWords(t, call("query", object{"sql": "SELECT 1", "intent": "a test", "sessionId": "1"}, true).String(), "unknown: `sessionId`")
}
