package postgres

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

func TestIntentIsTheGatewaysAndNeverEmpty(t *testing.T) {
	p := start(t, newStore(t), Config{URL: "postgres:///unused"})
	var want map[string]any
	if err := json.Unmarshal([]byte(tool.IntentSchema), &want); err != nil {
		t.Fatal(err)
	}
	want["minLength"] = 1.0
	for name, required := range map[string]bool{"query": true, "list_tables": false, "describe_table": false} {
		var input struct {
			Properties struct{ Intent map[string]any }
			Required   []string
		}
		if err := json.Unmarshal(find(t, p, writer(), name).Input, &input); err != nil {
			t.Fatal(err)
		}
		got := input.Properties.Intent
		if !maps.Equal(got, want) || got["maxLength"] != 500.0 || slices.Contains(input.Required, "intent") != required {
			t.Errorf("%s: intent is %v, and %q are required", name, got, input.Required)
		}
	}
}
