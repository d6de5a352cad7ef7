package manifest

import (
	"slices"
	"strings"
	"testing"
)

const validCommand = `[module]
id = "near"
version = "1.0.0"
provider = "mcp"
[upstream]
command = ["npx", "some-server"]
[upstream.env]
API_KEY = "${NEAR_KEY}"
FILE = "${HOME}/near.json"
[[tool]]
name = "put"
group = "near.writer"
`

func TestFaultsInACommandGiveTheirLine(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{`["npx", "some-server"]`, `[]`, "f:6: `command` needs a program"},
		{`"npx"`, `""`, "f:6: `command` needs a program"},
		{`["npx", "some-server"]`, `"npx some-server"`, "f:6: this value has the wrong form"},
		{`"npx", "some-server"`, `"npx @some/server"`, "f:6: `command` is run with no shell"},
		{`"npx"`, `"./server"`, "f:6: the program has a relative path"},
		{`"npx"`, `"~/bin/server"`, "f:6: the program has a relative path"},
		{`some-server`, `hunter2\u0000`, "f:6: `command` holds a NUL"},
		{`some-server`, `hunter2${KEY}`, "f:6: `command` is stored"},
		{`${NEAR_KEY}`, `hunter2`, "f:8: a manifest is stored"},
		{`${NEAR_KEY}`, `${NEAR KEY}`, "f:8: the variable API_KEY has a `${`"},
		{`${NEAR_KEY}`, `${NEAR_KEY}\u0000`, "f:8: the variable API_KEY holds a NUL"},
		{`NEAR_KEY`, `GATEHOUSE_SECRET_KEY`, "f:8: `env` may not use ${GATEHOUSE_SECRET_KEY}"},
		{`NEAR_KEY`, `PGPASSWORD`, "f:8: `env` may not use"},
		{`NEAR_KEY`, `OTEL_EXPORTER_OTLP_HEADERS`, "f:8: `env` may not use"},
		{`FILE`, `"A=B"`, `f:9: "A=B" is no name for a variable`},
	} {
		_, err := Parse("f", strings.Replace(validCommand, c[0], c[1], 1))
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v; want %s", c[1], err, c[2])
		}
	}
	if _, err := Parse("f", strings.Replace(validCommand, "npx", "/opt/My Server/run", 1)); err != nil {
		t.Error(err)
	}
}

func TestEnvironmentHasOnlyPathHomeAndEnv(t *testing.T) {
	t.Parallel()
	m, err := Parse("f", validCommand)
	if err != nil {
		t.Fatal(err)
	}
	gateway := map[string]string{"PATH": "/bin", "HOME": "/home/gateway", "NEAR_KEY": "${OTHER}\nkey\n", "OTHER": "other"}
	getenv := func(name string) string { return gateway[name] }
	env, secrets, err := m.Environment(getenv)
	want := []string{"API_KEY=${OTHER}\nkey\n", "FILE=/home/gateway/near.json", "HOME=/home/gateway", "PATH=/bin"}
	if err != nil || !slices.Equal(env, want) || !slices.Equal(secrets, []string{"${OTHER}\nkey"}) {
		t.Errorf("got %q, %q, %v", env, secrets, err)
	}

	m.Upstream.Env["PATH"], want[3] = "/opt/bin:${PATH}", "PATH=/opt/bin:/bin"
	if env, _, err = m.Environment(getenv); err != nil || !slices.Equal(env, want) {
		t.Errorf("got %q, %v", env, err)
	}

	gateway["NEAR_KEY"] = " "
	if _, _, err = m.Environment(getenv); err == nil || !strings.Contains(err.Error(), "f:8: the variable API_KEY uses ${NEAR_KEY}, which is not set") {
		t.Errorf("got %v", err)
	}
}

func TestSettingsThatOnlySoundSecretAreTaken(t *testing.T) {
	t.Parallel()
	text := "[module]\nid = 'a'\nversion = '1.0.0'\n[[tool]]\nname = 'b'\ngroup = 'a.user'\n[upstream]\ncommand = ['server']\n"
	if _, err := Parse("f", text+"env = { MAX_TOKENS = '4096', KEYCLOAK_URL = 'https://a.example', KEY_FILE = '/k' }"); err != nil {
		t.Error(err)
	}
}
