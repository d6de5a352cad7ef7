package postgres

import (
	"encoding/json"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

type schemaAnswer struct {
	body   string
	Tables []struct {
		Schema, Name string
		Columns      []string
	}
	LeftOut   struct{ Tables int } `json:"left_out"`
	Truncated bool
}

func describeSchema(t testing.TB, p *Provider, c tool.Caller, args string) schemaAnswer {
	t.Helper()
	a := schemaAnswer{body: call(t, p, c, "describe_schema", args).body}
	if err := json.Unmarshal([]byte(a.body), &a); err != nil || a.Tables == nil {
		t.Fatalf("%s: %s, %v", args, a.body, err)
	}
	return a
}

func (a schemaAnswer) names() (names []string) {
	for _, t := range a.Tables {
		names = append(names, t.Schema+"."+t.Name)
	}
	return names
}
