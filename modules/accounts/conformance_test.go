package accounts_test

import (
	"testing"

	"github.com/gatehouse/gatehouse/gateway/providertest"
	"github.com/gatehouse/gatehouse/modules/accounts"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func TestConformance(t *testing.T) {
	providertest.Run(t, func(s *store.Store) providertest.Subject {
		return providertest.Subject{Provider: accounts.New(s, identity.New(s)), Calls: []providertest.Call{
			{Tool: "user_account__add", Args: `{"id":"ada","groups":["crm.user"],"password":""}`},
			{Tool: "user_account__list", Args: `{}`},
			{Tool: "user_account__get", Args: `{"id":"ada"}`},
			{Tool: "user_account__set_groups", Args: `{"id":"ada","groups":[]}`},
			{Tool: "user_account__disable", Args: `{"id":"ada"}`},
			{Tool: "user_account__enable", Args: `{"id":"ada"}`},
			{Tool: "user_account__offboard", Args: `{"id":"ada"}`},
		}}
	})
}
