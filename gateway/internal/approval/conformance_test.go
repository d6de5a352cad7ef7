package approval_test

import (
	"testing"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/providertest"
	"github.com/gatehouse/gatehouse/store"
)

func TestConformance(t *testing.T) {
	providertest.Run(t, func(s *store.Store) providertest.Subject {
		return providertest.Subject{Provider: approval.New(approval.Config{Store: s}).Provider()}
	})
}
