package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	studioKey      = "studio-key-for-these-tests"
	studioManifest = `[module]
id = "studio"
version = "1.0.0"
provider = "mcp"

[upstream]
url = %q
headers = { Authorization = "Bearer ${STUDIO_KEY}" }

[[tool]]
name = "draw"
group = "studio.user"
writes = false
personal = ["for"]

[[tool]]
name = "print"
group = "studio.user"
approval = true

[[tool]]
name = "portrait"
group = "studio.user"
writes = false
personal_results = ["sitter"]

[[tool]]
name = "echo"
group = "studio.user"
personal = ["mail"]
`
	echoSchema = `{"type":"object","required":["must"],"additionalProperties":false,"$defs":{"box":{"type":"object","properties":{"n":{"type":"integer"}}}},
	"properties":{
		"must":{"type":"string","x-mcp-header":"Must"},"text":{"type":"string","default":null},"kind":{"type":["string","null"],"enum":["a"]},
		"mail":{"type":"string","format":"email","x-mcp-header":"Mail"},"box":{"$ref":"#/$defs/box"},"boxes":{"type":["array","null"],"items":{"$ref":"#/$defs/box"}},
		"maybe":{"anyOf":[{"$ref":"#/$defs/box"},{"type":"null"}]},"either":{"type":["integer","null"]},"any":true,
		"deep":{"type":"object","properties":{"zone":{"type":"string","x-mcp-header":"Zone"}}}}}`
)

func draw(_ context.Context, _ *mcp.CallToolRequest, in object) (*mcp.CallToolResult, any, error) {
	return &mcp.CallToolResult{IsError: in["fail"] == true, Content: []mcp.Content{
		&mcp.TextContent{Text: "Here it is."},
		&mcp.ImageContent{Data: []byte("a picture"), MIMEType: "image/png"},
		&mcp.ResourceLink{URI: "not an address", Name: "broken"},
		&mcp.AudioContent{Data: []byte("a tune"), MIMEType: "audio/wav"},
		&mcp.ResourceLink{URI: "studio://pictures/1", Name: fmt.Sprint("For ", in["for"])},
		&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "studio://notes/1", Text: fmt.Sprint("For ", in["for"], ", by ", studioKey)}},
	}}, nil, nil
}

// serveStudio has a server of 2026-07-28, which refuses a call whose Mcp-Param-* headers differ from its body.
func serveStudio(t *testing.T) (*site, *server) {
	studio := mcp.NewServer(&mcp.Implementation{Name: "studio", Version: "1"}, nil)
	for _, name := range []string{"draw", "print", "portrait"} {
		mcp.AddTool(studio, &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object","properties":{"for":{"type":"string"}}}`)}, draw)
	}
	studio.AddTool(&mcp.Tool{Name: "echo", InputSchema: json.RawMessage(echoSchema)}, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		header := call.Extra.Header
		return &mcp.CallToolResult{StructuredContent: object{
			"got": call.Params.Arguments, "headers": header.Get("Mcp-Param-Must") + " " + header.Get("Mcp-Param-Zone"),
		}}, nil
	})
	far := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return studio }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(far.Close)
	s := newSite(t, "STUDIO_KEY="+studioKey)
	s.run("module", "install", s.file("studio.toml", fmt.Sprintf(studioManifest, far.URL)))
	s.person("ada", "studio.user,base.user")
	return s, s.serve()
}

func TestAnUpstreamBlockReachesTheOfficialClientAsThatBlock(t *testing.T) {
	t.Parallel()
	s, srv := serveStudio(t)
	token, ada := s.token("ada", "studio.user,base.user"), srv.restLogin("ada")
	party := ada.run("party/create", object{"name": "Grace Hopper"}).text("id")
	plan := srv.session(token).held("studio__print", object{}).text("plan_id")
	ada.approve(plan).is(200)

	wantTypes := func(blocks doc, want string) {
		t.Helper()
		var types []string
		for _, block := range blocks.items() {
			types = append(types, block.text("type"))
		}
		wantList(t, types, want)
	}
	for revision, types := range map[string]string{
		statelessRevision: "text image audio resource_link resource", "2025-06-18": "text image audio resource_link resource", "2025-03-26": "text image audio resource",
	} {
		for _, transport := range []mcp.Transport{srv.httpTransport(token), s.stdioTransport(token)} {
			client := s.officialClient(transport, revision)
			call := func(tool string, arguments object, types string) doc {
				t.Helper()
				result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
				must(t, err)
				answer := parse(t, encode(object{"result": result}))
				content(answer, arguments["fail"] == true)
				wantTypes(answer.at("result.content"), types)
				wantNoWords(t, answer.String(), "Hopper", studioKey)
				return answer.at("result")
			}
			name := call("party__get", object{"id": party}, "text").text("structuredContent.value.name")
			for _, fail := range []bool{false, true} {
				drawn := call("studio__draw", object{"for": name, "fail": fail}, types).want("content.1.data", "YSBwaWN0dXJl")
				wantTypes(drawn.at("structuredContent.content"), "text image resource_link audio resource_link resource")
				drawn.at("content").find("type", "resource").want("resource.text", "For "+name+", by [redacted]")
			}
			call("plan__get", object{"id": plan}, types)
			call("studio__print", object{}, types).has("structuredContent.repeat_of")
			wantWords(t, call("studio__portrait", object{}, "text").text("structuredContent.note"), "withheld")
		}
	}
}

func TestNullReachesAnUpstreamServerOnlyWhereItsSchemaTakesIt(t *testing.T) {
	t.Parallel()
	s, srv := serveStudio(t)
	a := srv.session(s.token("ada", "studio.user"))
	for sent, want := range map[string]string{
		`"text":null,"kind":null,"mail":null,"box":null,"deep":null,"idempotency_key":null,`: ``,
		`"boxes":null,"maybe":null,"either":null,"any":null,`:                                `"boxes":null,"maybe":null,"either":null,"any":null,`,
		`"text":null,"either":null,"any":{"n":null},`:                                        `"either":null,"any":{"n":null},`,
		`"box":{"n":null},"boxes":[{"n":null}],"deep":{"zone":null},`:                        `"boxes":[{}],`,
	} {
		arguments := parse(t, `{`+sent+`"must":"x"}`).value.(object)
		content(a.call("studio__echo", arguments), false).want("value.got", parse(t, `{`+want+`"must":"x"}`).value)
	}
	wantWords(t, content(a.call("studio__echo", object{"must": nil}), true).text("error"), "`must` must be string")
}

func TestOnlyTheUpstreamServerSeesItsHeaderAnnotations(t *testing.T) {
	t.Parallel()
	s, srv := serveStudio(t)
	token := s.token("ada", "studio.user")
	published := []string{
		srv.session(token).post(listTools).body, srv.send("GET /api/openapi.json", "", bearer(token)).body,
		srv.session(s.token("ada", "studio.user", "--compact")).call("find_tools", object{"text": "studio__echo"}).String(),
	}
	for _, schemas := range published {
		wantWords(t, schemas, `"zone"`)
	}
	wantNoWords(t, strings.Join(published, ""), "x-mcp-header")
	client := s.officialClient(srv.httpTransport(token), statelessRevision)
	callOfficially(t, client, "studio__echo", object{"must": "a", "mail": "b@c.example", "deep": object{"zone": "eu"}}).want("value.headers", "a eu")
}
