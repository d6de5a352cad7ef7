package oidc

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestClaimsBecomeAttributes(t *testing.T) {
	for name, c := range map[string]struct {
		claim       string
		token, info claims
		want        string
	}{
		"text":               {token: claims{"c": ` a="b", é `}, want: ` a="b", é `},
		"a long number":      {token: claims{"c": json.Number("9007199254740993")}, want: "9007199254740993"},
		"a decimal":          {token: claims{"c": json.Number("1.10")}, want: "1.10"},
		"false":              {token: claims{"c": false}, want: "false"},
		"a list":             {token: claims{"c": []any{1, json.Number("9007199254740993"), true, "x", nil}}, want: `{1,9007199254740993,true,"x",NULL}`},
		"an empty list":      {token: claims{"c": []any{}}, want: "{}"},
		"an object":          {token: claims{"c": claims{"id": 7}}, want: `{"id":7}`},
		"gone":               {},
		"null":               {token: claims{"c": nil}},
		"withheld":           {token: distributed("c")},
		"in user info":       {info: claims{"c": json.Number("9007199254740993")}, want: "9007199254740993"},
		"a path":             {claim: "org.store.id", token: claims{"org": claims{"store": claims{"id": 2}}}, want: "2"},
		"a URL":              {claim: "https://example.com/c", token: claims{"https://example.com/c": "x"}, want: "x"},
		"a path below a URL": {claim: "https://example.com/c.id", token: claims{"https://example.com/c": claims{"id": "x"}}, want: "x"},
		"a verified email":   {claim: "email", token: claims{"email_verified": true}, want: "ada@example.com"},
		"an unverified one":  {claim: "email", token: claims{"email_verified": false}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.claim == "" {
				c.claim = "c"
			}
			f := newFixture(t, Config{UserClaim: "sub", Attributes: map[string]string{"a": c.claim}})
			f.token = c.token
			maps.Copy(f.info, c.info)
			f.begin()
			if got, err := f.finish(); err != nil || !maps.Equal(got.Attributes, map[string]string{"a": c.want}) {
				t.Errorf("got %q, %v; want %q", got.Attributes, err, c.want)
			}
		})
	}
}

func TestPostgresReadsAListAsItWasGiven(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), storetest.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(context.Background()) }()
	want := []string{"a,b", `"`, `\`, `\","x`, "{1}", " ", "", "NULL", "one\ntwo", "東京"}
	var list []any
	for _, item := range want {
		list = append(list, item)
	}
	var got []string
	if err := conn.QueryRow(t.Context(), `SELECT $1::text::text[]`, attributeValue(list)).Scan(&got); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
