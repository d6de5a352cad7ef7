package gateway_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
)

const statelessRevision = "2026-07-28"

var mcpRevisions = []string{"2025-03-26", "2025-06-18", "2025-11-25", statelessRevision}

// An mcpClient words its messages as one revision of the protocol does.
type mcpClient struct {
	*rig
	bearer, revision, session string
}

// connectHTTP opens a session, if the revision has them.
func (r *rig) connectHTTP(token, revision string) mcpClient {
	c := mcpClient{rig: r, bearer: token, revision: revision}
	if revision != statelessRevision {
		c.session = c.post(c.initialize(), c.headers("initialize", "")).Header().Get("Mcp-Session-Id")
	}
	return c
}

func (c mcpClient) initialize() string {
	return c.message("0", "initialize", `"protocolVersion":"`+c.revision+`","capabilities":{},"clientInfo":{"name":"test","version":"1"}`)
}

// message takes an id and the members of params, as JSON.
func (c mcpClient) message(id, method, params string) string {
	if c.revision == statelessRevision {
		params = strings.TrimPrefix(params+`,"_meta":{"io.modelcontextprotocol/protocolVersion":"`+statelessRevision+`",`+
			`"io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"}}`, ",")
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":{%s}}`, id, method, params)
}

func (c mcpClient) headers(method, name string) http.Header {
	header := http.Header{"Authorization": {"Bearer " + c.bearer}, "Mcp-Protocol-Version": {c.revision}}
	if c.revision == statelessRevision {
		header["Mcp-Method"], header["Mcp-Name"] = []string{method}, []string{name}
	} else if c.session != "" {
		header.Set("Mcp-Session-Id", c.session)
	}
	return header
}

func (c mcpClient) post(body string, header http.Header) *httptest.ResponseRecorder {
	req := httptest.NewRequestWithContext(c.Context(), http.MethodPost, "/mcp", strings.NewReader(body))
	req.Header = header
	recorder := httptest.NewRecorder()
	c.handler.ServeHTTP(recorder, req)
	return recorder
}

// overHTTP returns the answer to a request. name is that of the tool, if any.
func (c mcpClient) overHTTP(id, method, name, params string) string {
	return c.post(c.message(id, method, params), c.headers(method, name)).Body.String()
}

// overStdio is overHTTP on a connection of its own.
func (c mcpClient) overStdio(id, method, _, params string) string {
	in := c.message(id, method, params)
	if c.revision != statelessRevision {
		in = c.initialize() + "\n" + in
	}
	var out strings.Builder
	c.must(c.gateway.ServeStdio(c.Context(), c.bearer, strings.NewReader(in), &out))
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	return lines[len(lines)-1]
}
