package business_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/providertest"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema/schematest"
	"github.com/gatehouse/gatehouse/store"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	providertest.Run(t, func(s *store.Store) providertest.Subject {
		schematest.Install(t, s)
		p := business.New(s)
		id := createParty(t, s, p)
		return providertest.Subject{Provider: p, Calls: []providertest.Call{
			{Tool: "obop__meta", Args: `{}`},
			{Tool: "party__create", Args: `{"name":"Bo"}`},
			{Tool: "party__bulk_create", Args: `{"rows":[{"name":"Cy"}]}`},
			{Tool: "party__update", Args: `{"id":"` + id + `","city":"Bern"}`},
			{Tool: "party__get", Args: `{"id":"` + id + `"}`},
			{Tool: "party__list", Args: `{}`},
			{Tool: "party__search", Args: `{"text":"Bern"}`},
			{Tool: "party__delete", Args: `{"id":"` + id + `"}`},
		}}
	})
}

// noTokens is the vault of a caller that was never given a mask token.
type noTokens struct{}

func (noTokens) Restore(_ context.Context, text string) (string, []tool.Token, error) {
	return text, nil, nil
}

func createParty(t *testing.T, s *store.Store, p *business.Provider) (id string) {
	r := &rig{T: t}
	catalog, err := p.Catalog(t.Context())
	r.must(err)
	person := tool.Caller{User: "owner", Groups: []string{"base.user"}}
	create := catalog.Tools[slices.IndexFunc(catalog.Tools, func(t *tool.Tool) bool { return t.Name == "party__create" })].Tailor(person)
	step, err := create.Prepare(t.Context(), tool.Call{Caller: person, Args: map[string]any{"name": "Ada"}, Vault: noTokens{}})
	r.must(err)
	var created struct{ Value struct{ ID string } }
	r.must(s.Write(t.Context(), func(tx *store.Tx) error {
		result, err := step.Run(t.Context(), tool.Scope{Tx: tx})
		if err != nil {
			return err
		}
		return json.Unmarshal(result.JSON, &created)
	}))
	return created.Value.ID
}
