package manifest

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

var (
	reference = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)

	// ownVariable matches what the gateway and its Postgres driver read. A
	// manifest could otherwise send their secrets to any host.
	ownVariable = regexp.MustCompile(`(?i)^(GATEHOUSE_.*|OBOP_.*|MIDPLANE_.*|OTEL_EXPORTER_OTLP_.*|(.*_)?DATABASE_URL|INDEXER_TOKEN|PG[A-Z]+|POSTGRES_PASSWORD)$`)

	// ownHeader matches what HTTP and MCP set. With an idempotency key, net/http
	// would send a write again.
	ownHeader    = regexp.MustCompile(`(?i)^(mcp-.*|content-.*|accept(-encoding)?|host|connection|transfer-encoding|upgrade|last-event-id|(x-)?idempotency-key)$`)
	secretHeader = regexp.MustCompile(`(?i)authorization|cookie|key|token|secret|password`)
)

func (c *Checker) checkHeaders() {
	for _, name := range slices.Sorted(maps.Keys(c.Upstream.Headers)) {
		at, value := "upstream.headers."+name, c.Upstream.Headers[name]
		switch {
		case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			c.Add(at, "%q is no valid HTTP header; write one such as Authorization = \"Bearer ${NAME}\"", name)
		case ownHeader.MatchString(name):
			c.Add(at, "the header %s belongs to the protocol; leave it out", name)
		case strings.Contains(reference.ReplaceAllString(value, ""), "${"):
			c.Add(at, "the header %s has a `${` that is not of the form ${NAME}", name)
		case secretHeader.MatchString(name) && !reference.MatchString(value):
			c.Add(at, "a manifest is stored as it is, so take the value of %s from the environment, with ${NAME}", name)
		}
		c.refuseOwnVariables(at, "a header", value)
	}
}

// refuseOwnVariables has to see every value that is filled in from the environment.
func (c *Checker) refuseOwnVariables(at, subject, value string) {
	for _, match := range reference.FindAllStringSubmatch(value, -1) {
		if ownVariable.MatchString(match[1]) {
			c.Add(at, "%s may not use %s, a name kept for the gateway's own settings; use a variable of another name", subject, match[0])
		}
	}
}

// Headers fills in the environment. secrets are the values that it took from there.
func (m *Manifest) Headers(getenv func(string) string) (headers map[string]string, secrets []string, err error) {
	c, headers := m.Checker(), map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(m.Upstream.Headers)) {
		headers[name] = reference.ReplaceAllStringFunc(m.Upstream.Headers[name], func(variable string) string {
			value := strings.TrimSpace(getenv(strings.Trim(variable, "${}")))
			if value == "" {
				c.Add("upstream.headers."+name, "the header %s uses %s, which is not set", name, variable)
			} else if !httpguts.ValidHeaderFieldValue(value) {
				c.Add("upstream.headers."+name, "the header %s uses %s, which holds a control character", name, variable)
			}
			secrets = append(secrets, value)
			return value
		})
	}
	return headers, secrets, c.Err()
}

// Variables lists the references to the environment, as ${NAME}.
func (m *Manifest) Variables() (names []string) {
	for _, value := range slices.Concat(slices.Collect(maps.Values(m.Upstream.Headers)), slices.Collect(maps.Values(m.Upstream.Env))) {
		names = append(names, reference.FindAllString(value, -1)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
