package e2e

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp/otlptest"
)

const callersSpan = "00f067aa0ba902b7"

func traceID(n int) string { return fmt.Sprintf("%032x", n) }

func traceparent(n int) string { return "00-" + traceID(n) + "-" + callersSpan + "-01" }

// inTrace is the header that puts a request in the trace with this number.
func inTrace(n int) string { return "Traceparent: " + traceparent(n) }

func queryWithParent(id int, sql string, parent any) string {
	return request(id, "tools/call", object{"name": "query", "arguments": object{"sql": sql, "intent": "a test"}, "_meta": object{"traceparent": parent}})
}

// A callTrace is the span of one call, with those beneath it in the order of their start.
type callTrace struct {
	t        *testing.T
	call     *tracepb.Span
	children []*tracepb.Span
}

func traceOf(t *testing.T, got otlptest.Received, id string) callTrace {
	t.Helper()
	spans := slices.DeleteFunc(slices.Clone(got.Spans), func(s *tracepb.Span) bool { return hex.EncodeToString(s.GetTraceId()) != id })
	slices.SortStableFunc(spans, func(a, b *tracepb.Span) int { return int(a.GetStartTimeUnixNano() - b.GetStartTimeUnixNano()) })
	if len(spans) == 0 || spans[0].GetKind() != tracepb.Span_SPAN_KIND_SERVER {
		t.Fatalf("the trace %s has no call: %v", id, spans)
	}
	for _, child := range spans[1:] {
		if !slices.Equal(child.GetParentSpanId(), spans[0].GetSpanId()) {
			t.Errorf("%s is no child of %s", child.GetName(), spans[0].GetName())
		}
	}
	return callTrace{t, spans[0], spans[1:]}
}

// is takes the spans' names, as "call: child, child".
func (c callTrace) is(want string) callTrace {
	c.t.Helper()
	var names []string
	for _, child := range c.children {
		names = append(names, child.GetName())
	}
	if got := c.call.GetName() + ": " + strings.Join(names, ", "); got != want {
		c.t.Fatalf("got  %s\nwant %s", got, want)
	}
	return c
}

// has checks NAME=value attributes of a child, or of the call for -1.
func (c callTrace) has(child int, attributes ...string) callTrace {
	c.t.Helper()
	span := c.call
	if child >= 0 {
		span = c.children[child]
	}
	for _, attribute := range attributes {
		name, want, _ := strings.Cut(attribute, "=")
		value := otlptest.Attribute(span.GetAttributes(), name)
		got := value.GetStringValue()
		if value.GetIntValue() != 0 {
			got = fmt.Sprint(value.GetIntValue())
		}
		if got != want {
			c.t.Errorf("%s has %s=%q, want %q", span.GetName(), name, got, want)
		}
	}
	if failed := otlptest.Attribute(span.GetAttributes(), "error.type") != nil; failed != (span.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR) {
		c.t.Errorf("the status of %s is %v", span.GetName(), span.GetStatus())
	}
	return c
}

// bodies spells log records as `audit export` does rows.
func bodies(records []*logspb.LogRecord) string {
	var all strings.Builder
	for _, record := range records {
		all.WriteString(record.GetBody().GetStringValue() + "\n")
	}
	return all.String()
}

func TestEachCallHasASpanAndTheCollectorEachAuditRow(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		collector := otlptest.New(t)
		s = s.with("OTEL_EXPORTER_OTLP_ENDPOINT="+collector.HTTPURL, "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20key",
			"OTEL_EXPORTER_OTLP_COMPRESSION=gzip", "OTEL_SERVICE_NAME=gate", "OTEL_RESOURCE_ATTRIBUTES=team=data")
		s.addShop()
		s.file("policy.yaml", "table_access: {default: read_write, tables: {cards: deny}}\nlimits: {max_affected_rows: 1}\nundo: {keep_days: 1}\n")
		s.person("ada", "platform.admin")
		token := s.member("bob", "sql.write,base.user")
		srv := s.serve()
		a, ada := srv.session(token), srv.restLogin("ada")
		in := func(n int) agent { return a.with(inTrace(n), "Tracestate: vendor=hush") }

		read := in(1).query("SELECT 'hush' AS hush FROM products WHERE name <> 'hush'")
		in(99).post(queryWithParent(7, "SELECT 1", traceparent(2))).is(200)
		in(3).denied("table_access", "SELECT 'hush' FROM cards")
		content(in(4).post(queryRequest("hush", "SELECT 'hush'::int FROM products")).json(), true)
		in(5).call("hush", object{"hush": "hush"}).want("error.code", -32602)
		in(6).query("INSERT INTO orders (note) VALUES ('hush')")
		plan := in(7).held("query", object{"sql": "UPDATE products SET name = 'hush' WHERE id < 3", "intent": "hush"}).text("plan_id")
		srv.send("POST /api/approve/"+plan, "", bearer(ada.token), inTrace(8)).is(200)
		srv.send("POST /api/undo/"+plan, "", bearer(ada.token), inTrace(9)).is(200)
		srv.send("POST /api/party/create", `{"name":"hush"}`, bearer(ada.token), inTrace(10)).is(200)
		srv.send("POST /api/approve/hush", "", bearer(ada.token), inTrace(11)).is(404)
		content(in(12).post(queryRequest(1, "TABLE hush")).json(), true)

		v := srv.visitor()
		v.open("/audit").signIn("ada")
		v.open("/records/party").is(200)
		wantWords(t, v.open("/audit/rows/"+read.text("auditId")).is(200).text(), "Trace", traceID(1))
		srv.stop()

		got := collector.Received()
		first := traceOf(t, got, traceID(1)).is("tools/call query: decide, audit commit, SELECT public.products").
			has(-1, "mcp.method.name=tools/call", "gen_ai.tool.name=query", "gen_ai.operation.name=execute_tool", "mcp.protocol.version="+sessionRevision,
				"network.transport=tcp", "jsonrpc.request.id=1", "gatehouse.outcome=ok", "gatehouse.audit.id="+read.text("auditId"), "error.type=").
			has(0, "gatehouse.decision=ALLOW").
			has(2, "db.system.name=postgresql", "db.operation.name=SELECT", "db.collection.name=public.products", "db.response.returned_rows=3")
		if parent := hex.EncodeToString(first.call.GetParentSpanId()); parent != callersSpan {
			t.Errorf("the call's parent is %q", parent)
		}
		links := traceOf(t, got, traceID(2)).is("tools/call query: decide, audit commit, SELECT").call.GetLinks()
		if len(links) != 1 || hex.EncodeToString(links[0].GetTraceId()) != traceID(99) {
			t.Errorf("a call with two parents links to %v", links)
		}
		traceOf(t, got, traceID(3)).is("tools/call query: decide, audit commit").
			has(-1, "error.type=tool_error", "gatehouse.outcome=denied").has(0, "gatehouse.decision=DENY", "gatehouse.rule=table_access")
		traceOf(t, got, traceID(4)).is("tools/call query: decide, audit commit, SELECT").has(2, "error.type=22P02", "db.response.status_code=22P02")
		traceOf(t, got, traceID(5)).is("tools/call: decide, audit commit").has(-1, "error.type=-32602", "gen_ai.tool.name=")
		traceOf(t, got, traceID(6)).is("tools/call query: decide, audit commit, INSERT public.orders, audit commit")
		traceOf(t, got, traceID(7)).is("tools/call query: decide, audit commit, UPDATE, audit commit, UPDATE public.products, audit commit").
			has(-1, "gatehouse.outcome=held", "gatehouse.plan.id="+plan, "error.type=")
		traceOf(t, got, traceID(8)).is("approve query: decide, audit commit, UPDATE public.products, audit commit").
			has(-1, "gatehouse.outcome=approved", "gatehouse.plan.id="+plan, "gatehouse.transport=rest")
		traceOf(t, got, traceID(9)).is("undo query: decide, audit commit, postgresql, audit commit").has(-1, "gatehouse.outcome=ok")
		traceOf(t, got, traceID(10)).is("execute_tool party__create: decide, audit commit, create party, audit commit").has(2, "db.collection.name=party")
		traceOf(t, got, traceID(11)).is("approve: ").has(-1, "error.type=refused")
		spans := fmt.Sprint(got.Spans)
		wantWords(t, spans, `"console"`)
		wantNoWords(t, spans, "hush", "Product")

		exported := s.run("audit", "export")
		if sent := bodies(got.Logs); sent != exported {
			t.Errorf("the collector has\n%s\nand the log\n%s", sent, exported)
		}
		rows := map[string][]string{}
		for i, row := range parseLines(t, exported).items() {
			rows[row.text("trace_id")] = append(rows[row.text("trace_id")], row.text("event_type"))
			if id := hex.EncodeToString(got.Logs[i].GetTraceId()); id != row.text("trace_id") {
				t.Errorf("the record of %s has the trace %q", row, id)
			}
		}
		wantNoWords(t, fmt.Sprint(rows[""]), "ATTEMPTED", "DECIDED", "EXECUTED", "FAILED", "APPROVAL")
		wantList(t, rows[traceID(1)], "ATTEMPTED DECIDED EXECUTED")
		wantList(t, rows[traceID(7)], "ATTEMPTED DECIDED DECIDED APPROVAL")
		wantList(t, rows[traceID(8)], "APPROVAL EXECUTED")
		for i, resource := range got.Resources {
			name, team := otlptest.Attribute(resource, "service.name"), otlptest.Attribute(resource, "team")
			if name.GetStringValue() != "gate" || team.GetStringValue() != "data" || got.Authorizations[i] != "Bearer key" {
				t.Errorf("a request has %v and %q", resource, got.Authorizations[i])
			}
		}

		s.run("backup", "traced.backup")
		s.run("restore", "traced.backup", "--force")
		wantWords(t, s.run("audit", "verify"), "OK")
		wantWords(t, s.run("audit", "export"), exported)
	})
}

func TestAnUpstreamServerContinuesTheTrace(t *testing.T) {
	t.Parallel()
	collector := otlptest.New(t)
	tr, file, s := addTracker(newSite(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.HTTPURL))
	parents := make(chan any, 2)
	tr.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
			if method == "tools/call" {
				parents <- r.GetParams().GetMeta()["traceparent"]
			}
			return next(ctx, method, r)
		}
	})
	s.run("module", "install", file)
	srv := s.serve()
	a := srv.session(s.member("ada", "tracker.reader"))
	content(a.with(inTrace(1)).call("tracker__issues_search", object{"text": "hush"}), false)
	content(a.with(inTrace(2)).call("tracker__issues_search", object{"text": "fail"}), true)
	srv.stop()

	got := collector.Received()
	for i, errorType := range []string{"", "tool_error"} {
		call := traceOf(t, got, traceID(i+1)).is("tools/call tracker__issues_search: decide, audit commit, tools/call issues.search").
			has(2, "gen_ai.tool.name=issues.search", "error.type="+errorType)
		if sent, want := <-parents, fmt.Sprintf("00-%s-%x-01", traceID(i+1), call.children[2].GetSpanId()); sent != want {
			t.Errorf("the server got the traceparent %v, want %s", sent, want)
		}
	}
	wantNoWords(t, fmt.Sprint(got.Spans), "hush", "outsider", trackerKey)
}

func TestStdioSendsOnlyTracesOverGRPCWhateverTheTraceparent(t *testing.T) {
	t.Parallel()
	collector := otlptest.New(t)
	s := newSite(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.GRPCURL, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_HEADERS=Authorization=key")
	s.addShop()
	const unsampled = 2
	bad := []any{"", "hush", traceparent(0), "ff" + traceparent(3)[2:], strings.Repeat("0", 100_000), 7, nil, object{"a": 1}}
	input := []string{initialize(sessionRevision), initialized}
	for i, parent := range append(bad, traceparent(1), strings.TrimSuffix(traceparent(unsampled), "1")+"0") {
		input = append(input, queryWithParent(10+i, "SELECT 1", parent))
	}
	answers := parseLines(t, s.with("GATEHOUSE_TOKEN="+s.member("reader", "sql.read")).feed(lines(input...), "mcp")).items()
	if len(answers) != len(input)-1 {
		t.Fatalf("stdout has %d lines: %v", len(answers), answers)
	}
	for _, answer := range answers[1:] {
		content(answer, false)
	}

	got, exported := collector.Received(), s.run("audit", "export")
	traceOf(t, got, traceID(1)).is("tools/call query: decide, audit commit, SELECT").has(-1, "network.transport=pipe")
	traces := captures(`"trace_id":"(\w{32})"`, exported)
	if len(traces) != len(bad)+2 || !slices.Contains(traces, traceID(unsampled)) || len(got.Spans) != 4*(len(bad)+1) {
		t.Errorf("got %d spans, and rows in the traces %q", len(got.Spans), traces)
	}
	wantList(t, slices.Compact(got.Authorizations), "key")

	s.with("GATEHOUSE_TOKEN=wrong").wantExit(1, "token", "mcp")
	s.wantExit(1, "", "undo", "absent")
	if sent := bodies(collector.Received().Logs); sent != "" {
		t.Errorf("a command other than serve has sent\n%s", sent)
	}
	s.wantExit(1, "no export cursor", "audit", "cursor")
}

func TestABatchAndASavedQueryHaveSpans(t *testing.T) {
	t.Parallel()
	collector := otlptest.New(t)
	s := newSite(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.HTTPURL)
	desk := newSite(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.HTTPURL)

	s.addShop()
	s.file("policy.yaml", "table_access: {default: read_write}\n")
	srv := s.serve()
	a := srv.session(s.member("bob", "sql.write"))
	batch := func(trace int, second string) doc {
		return a.with(inTrace(trace)).call("write", object{"intent": "hush", "statements": []object{{"sql": "INSERT INTO orders (note) VALUES ('hush')"}, {"sql": second}}})
	}
	content(batch(1, "UPDATE products SET name = 'hush' WHERE id = 1"), false)
	content(batch(2, "UPDATE products SET id = 'hush'::int WHERE id = 1"), true)
	srv.stop()

	_, manifest := desk.addSavedExample("")
	desk.run("module", "install", desk.file("desk.toml", manifest))
	token := desk.member("sam", "desk.user")
	desk.run("user", "set-attributes", "sam", "store=2")
	srv = desk.serve()
	content(srv.session(token).with(inTrace(3)).call("desk__find_orders", nil), false)
	srv.stop()

	got := collector.Received()
	for i, errorType := range []string{"", "22P02"} {
		traceOf(t, got, traceID(i+1)).is("tools/call write: decide, audit commit, BATCH, audit commit").
			has(2, "db.operation.name=BATCH", "db.operation.batch.size=2", "db.collection.name=", "error.type="+errorType)
	}
	traceOf(t, got, traceID(3)).is("tools/call desk__find_orders: decide, audit commit, SELECT public.orders").
		has(2, "db.operation.name=SELECT", "db.collection.name=public.orders", "db.response.returned_rows=2")
	wantNoWords(t, fmt.Sprint(got.Spans), "hush", "store_id")
}

func TestVariablesMeantForAnotherProgramOnlyWarn(t *testing.T) {
	t.Parallel()
	collector := otlptest.New(t)
	unsupported := []string{
		"OTEL_SDK_DISABLED=maybe", "OTEL_TRACES_EXPORTER=otlp,console", "OTEL_LOGS_EXPORTER=console", "OTEL_TRACES_SAMPLER=xray",
		"OTEL_RESOURCE_ATTRIBUTES=team=data,odd,raw=%ff,", "OTEL_BSP_MAX_QUEUE_SIZE=99999999999999",
	}
	s := newSite(t, unsupported...).with("OTEL_EXPORTER_OTLP_ENDPOINT="+strings.TrimPrefix(collector.GRPCURL, "http://"), "OTEL_EXPORTER_OTLP_PROTOCOL=grpc",
		"OTEL_EXPORTER_OTLP_INSECURE=true", "OTEL_EXPORTER_OTLP_TIMEOUT=0", "OTEL_EXPORTER_OTLP_HEADERS=Authorization=key,")
	srv, _, token := serveShop(s)
	srv.session(token).with(inTrace(1)).query("SELECT 1")
	srv.stop()

	got := collector.Received()
	traceOf(t, got, traceID(1)).is("tools/call query: decide, audit commit, SELECT")
	if team := otlptest.Attribute(got.Resources[0], "team").GetStringValue(); team != "data" || got.Authorizations[0] != "key" || len(got.Logs) > 0 {
		t.Errorf("got the team %q, the key %q and %d log records", team, got.Authorizations[0], len(got.Logs))
	}
	report := s.run("doctor")
	for _, setting := range unsupported {
		name, _, _ := strings.Cut(setting, "=")
		if strings.Count(srv.log(), name) != 1 {
			t.Errorf("want %s named once in\n%s", name, srv.log())
		}
		wantWords(t, report, "warning  telemetry: "+name)
	}
	wantNoWords(t, srv.log(), "OTEL_EXPORTER_OTLP", "spans were not sent")
}

func TestTheLogHasNeitherTheEndpointsPathNorTheCollectorsAnswer(t *testing.T) {
	t.Parallel()
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprintf(w, `{"message":"no route for %s"}`, r.URL.Path)
	}))
	t.Cleanup(collector.Close)
	srv, _, token := serveShop(newSite(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL+"/hush"))
	srv.session(token).query("SELECT 1")
	srv.stop()
	wantWords(t, srv.log(), "spans were not sent", "audit rows were not sent", "HTTP 404")
	wantNoWords(t, srv.log(), "hush", "no route")
}

func TestDoctorWarnsOfACursorThatKeepsRows(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *site) {
		exporting := s.with("OTEL_EXPORTER_OTLP_ENDPOINT=" + otlptest.New(t).HTTPURL)
		finding := func(s *site) doc {
			return parse(t, s.try("", "doctor", "--json").stdout).at("findings").find("check", "audit export")
		}
		s.member("sam", "base.user")
		wantNoWords(t, s.run("doctor"), "audit export")

		exporting.serve().stop()
		wantWords(t, s.run("audit", "export"), "audit_cursor_created")
		s.member("bob", "base.user")
		finding(exporting).want("status", "ok")
		wantWords(t, finding(s).want("status", "warning").text("message"), "it is off")

		s.tamper(`UPDATE audit SET ts = 0`)
		wantWords(t, finding(exporting).want("status", "warning").text("message"), "waited since 1970")
	})
}

func TestACollectorThatHangsHoldsUpNoCallAndLosesNoRow(t *testing.T) {
	t.Parallel()
	collector := otlptest.New(t)
	s := newSite(t, "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT="+collector.HTTPURL+"/v1/logs", "OTEL_EXPORTER_OTLP_TIMEOUT=600000")
	hanging := make(chan struct{}, 1)
	collector.SetGate(func(http.ResponseWriter, []*logspb.LogRecord) bool {
		hanging <- struct{}{}
		<-t.Context().Done()
		return false
	})
	srv, _, token := serveShop(s)
	<-hanging
	last := srv.session(token).with(inTrace(1)).query("SELECT 1").text("auditId")
	prune := func() doc { return srv.send("DELETE /audit/before/"+last, "", bearer(indexerToken)).is(200).json() }
	prune().want("deleted", 0).want("kept_after", "0")
	srv.stop()
	exported := s.run("audit", "export")
	wantNoWords(t, exported, "trace_id")
	parse(t, s.run("audit", "cursor", "--json")).want("sent_through", "0").want("rows_waiting", strings.Count(exported, "\n"))

	collector.SetGate(nil)
	srv = s.serve()
	eventually(t, "every row is sent", func() bool { return strings.Contains(s.run("audit", "cursor"), "Rows waiting: 0") })
	if sent := bodies(collector.Received().Logs); !strings.HasPrefix(sent, exported) {
		t.Errorf("the collector has\n%s\nand the log\n%s", sent, exported)
	}
	if answer := prune(); answer.text("deleted") == "0" || answer.text("kept_after") != "" {
		t.Errorf("with every row sent, a deletion gives %s", answer)
	}
}

func TestTheOperatorMovesAndDropsTheCursor(t *testing.T) {
	t.Parallel()
	collector := otlptest.New(t)
	s := newSite(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.HTTPURL)
	s.member("sam", "base.user")
	s.with("OTEL_SDK_DISABLED=true").serve().stop()
	s.wantExit(1, "no export cursor", "audit", "cursor")
	s.wantExit(2, "--set", "audit", "cursor", "--set", "yesterday")

	skipped := parse(t, s.run("audit", "cursor", "--set", "now", "--json")).want("rows_waiting", 1).text("sent_through")
	s.serve().stop()
	if sent, want := bodies(collector.Received().Logs), s.run("audit", "export", "--since", skipped); sent != want || !strings.Contains(sent, "audit_cursor_moved") {
		t.Errorf("the collector has\n%s\nwant\n%s", sent, want)
	}
	s.run("audit", "cursor", "--drop")
	s.wantExit(1, "no export cursor", "audit", "cursor", "--drop")
	wantWords(t, s.run("audit", "tail"), "audit_cursor_dropped")
}
