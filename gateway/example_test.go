package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// A doorman is a provider with one tool.
type doorman struct{ catalog *tool.Catalog }

func (doorman) Name() string { return "doors" }

func (d doorman) Catalog(context.Context) (*tool.Catalog, error) { return d.catalog, nil }

func newDoorman() doorman {
	return doorman{&tool.Catalog{
		Groups: []tool.Group{{Name: "doors.user", Description: "Open doors"}},
		Tools: []*tool.Tool{{
			Name: "doors__open", Title: "Open a door", Description: "Unlocks one door of the office.",
			Input:   json.RawMessage(`{"type":"object","properties":{"door":{"enum":["lobby","vault"]}},"required":["door"]}`),
			Access:  tool.Access{Groups: []string{"doors.user"}, Kind: tool.Write},
			Prepare: prepareOpen,
		}},
	}}
}

// prepareOpen only decides. The gateway calls Run once the decision is on disk.
func prepareOpen(_ context.Context, call tool.Call) (tool.Step, error) {
	door := call.Text("door")
	step := tool.Step{
		Writes: true,
		Preview: func(context.Context) (tool.Effect, error) {
			return tool.Effect{Summary: "Open the " + door}, nil
		},
		Run: func(context.Context, tool.Scope) (tool.Result, error) {
			fmt.Println("the", door, "opens")
			return tool.Result{JSON: json.RawMessage(`{"status":"ok"}`)}, nil
		},
	}
	if door == "vault" {
		step.Hold = &tool.Hold{Rule: "vault", Reason: "a person must agree to open the vault"}
	}
	return step, nil
}

// A provider gets sign-in, validation, audit and approvals from the gateway.
func Example_provider() {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	s, err := store.Open(ctx, store.Config{URL: "sqlite://" + filepath.Join(dir, "gatehouse.db")})
	check(err)
	defer func() { check(s.Close()) }()

	people := identity.New(s)
	g, err := gateway.New(ctx, gateway.Config{Store: s, Identity: people, Providers: []tool.Provider{newDoorman()}})
	check(err)
	defer func() { check(g.Close()) }()

	var token string
	check(s.Write(ctx, func(tx *store.Tx) (err error) {
		groups := []string{"doors.user"}
		check(people.AddUser(ctx, tx, identity.Operator, "owner", groups, ""))
		_, token, err = people.CreateToken(ctx, tx, identity.Operator, identity.TokenRequest{User: "owner", Scopes: groups, Lifetime: time.Hour})
		return err
	}))

	for _, door := range []string{"lobby", "vault", "roof"} {
		request := httptest.NewRequest(http.MethodPost, "http://localhost/api/doors/open", strings.NewReader(`{"door":"`+door+`"}`))
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Content-Type", "application/json")
		response := httptest.NewRecorder()
		g.Handler().ServeHTTP(response, request)
		var body struct{ Status string }
		check(json.Unmarshal(response.Body.Bytes(), &body))
		fmt.Println(door+":", body.Status)
	}
	// Output:
	// the lobby opens
	// lobby: ok
	// vault: approval_required
	// roof: error
}
