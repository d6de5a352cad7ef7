// A gatehouse with one more tool.
package main

import (
	"context"
	"encoding/json"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/app"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

func main() { app.Main("1.0.0", newGreeter) }

type greeter struct{ catalog *tool.Catalog }

func (greeter) Name() string { return "greeter" }

func (g greeter) Catalog(context.Context) (*tool.Catalog, error) { return g.catalog, nil }

func newGreeter(context.Context, app.Services) (app.Provider, error) {
	return app.Provider{Tools: greeter{&tool.Catalog{
		Groups: []tool.Group{{Name: "greeter.user", Description: "Be greeted"}},
		Tools: []*tool.Tool{{
			Name: "greeter__greet", Title: "Greet", Description: "Greets someone by name.",
			Input:   json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`),
			Access:  tool.Access{Groups: []string{"greeter.user"}, Kind: tool.Read},
			Prepare: prepareGreeting,
		}},
	}}}, nil
}

func prepareGreeting(_ context.Context, call tool.Call) (tool.Step, error) {
	return tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) {
		answer, err := json.Marshal(map[string]string{"greeting": "Hello, " + call.Text("name")})
		return tool.Result{JSON: answer}, err
	}}, nil
}
