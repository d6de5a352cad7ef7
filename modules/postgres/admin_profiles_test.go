package postgres

import (
	"strings"
	"testing"
)

func TestAPostNamesTheSectionsThatItKept(t *testing.T) {
	t.Parallel()
	const access = "table_access: {default: read}\n"
	p := start(t, newStore(t), Config{URL: "postgres:///unused", PolicyFile: policyFile(t, access+"profiles: [{name: a}]\ndiagnostics: true\nlimits: {max_rows: 7}")})
	has(t, post(t, p.PolicyHandler(), access, 200), `"kept_sections":["diagnostics","limits","profiles"]`)
	has(t, post(t, p.PolicyHandler(), access+"profiles: []\ndiagnostics: false", 200), `"kept_sections":["limits"]`)
	has(t, post(t, p.PolicyHandler(), access+"limits: {}", 200), `"kept_sections":[]`)
}

func TestAProfileThatDropsTheDefaultDenyIsWarnedAbout(t *testing.T) {
	t.Parallel()
	p := start(t, newStore(t), Config{URL: "postgres:///unused"})
	const profiles = "\nprofiles: [{name: a, table_access: {tables: {t: read}}}, {name: b, table_access: {}}, {name: c, table_access: {default: read}}, {name: d}]"
	got := post(t, p.PolicyHandler(), "table_access: {default: deny}"+profiles, 200)
	has(t, got, "profile a: its `table_access`", "profile b: its `table_access`")
	lacks(t, got, "profile c", "profile d")
	lacks(t, post(t, p.PolicyHandler(), "table_access: {default: read}"+profiles, 200), "warnings")
}

func TestADryRunIsForWhomItsSenderMeant(t *testing.T) {
	t.Parallel()
	p, _ := startStores(t)
	post(t, p.PolicyHandler(), storesPolicy+"profiles: [{name: finance}]", 200)
	ask := func(members string, status int) string {
		return post(t, p.DryRunHandler(), `{"sql":"TABLE customer",`+members+`}`, status)
	}
	for key := range strings.FieldsSeq("profil profiles porfile proflie prófile profile_name Profile_ attribute attrbutes attrs userAttributes user as_user username") {
		has(t, ask(`"`+key+`":"finance"`, 400), "unknown key `"+key+"`")
	}
	for key := range strings.FieldsSeq("request_id user_agent file provider profiling attempts") {
		has(t, ask(`"`+key+`":"finance"`, 200), `"profile":"(base)"`)
	}
	has(t, ask(`"Profile":"finance"`, 200), `"profile":"finance"`)
	has(t, ask(`"profile":"(base)","attributes":null`, 200), `"profile":"(base)"`, `"decision":"allow"`)
	for value, decision := range map[string]string{"2": "allow", "false": "allow", `"2"`: "allow", "null": "deny"} {
		has(t, ask(`"attributes":{"store": `+value+`}`, 200), `"decision":"`+decision+`"`)
	}
	has(t, ask(`"attributes":{"store": [2]}`, 400), "must be a text, a number or a boolean")
}
