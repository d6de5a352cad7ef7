package business_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
)

func TestCreatesAtOnceAgreeOnKeysAndTokens(t *testing.T) {
	eachRig(t, func(r *rig) {
		agent := r.agent("crm.user")
		var ids, tokens, names sync.Map
		agree := func(known *sync.Map, key, value string) {
			if first, _ := known.LoadOrStore(key, value); first != value {
				r.Errorf("%s has both %s and %s", key, first, value)
			}
		}
		var clients sync.WaitGroup
		for n := range uint64(6) {
			clients.Go(func() {
				random := rand.New(rand.NewPCG(20, n))
				for i := range 12 {
					// Clients meet on a key, and keys on a name.
					k := random.IntN(3)
					key, name := fmt.Sprint("key ", i, "/", k), fmt.Sprint("Person ", i, "/", k%2)
					a := agent.call("lead__create", fmt.Sprintf(`{"title":"Deal","contact_name":%q,"idempotency_key":%q,"intent":"test"}`, name, key))
					if a.failed {
						r.Error(a.text)
					}
					agree(&ids, key, a.at("value.id"))
					agree(&tokens, name, a.at("value.contact_name"))
					agree(&names, a.at("value.contact_name"), name)
				}
			})
		}
		clients.Wait()
		var keys, leads int
		for range ids.Range {
			keys++
		}
		r.must(r.store.QueryRow(r.Context(), `SELECT count(*) FROM business_history WHERE model = 'lead'`).Scan(&leads))
		if leads != keys {
			r.Errorf("%d keys made %d leads", keys, leads)
		}
	})
}
