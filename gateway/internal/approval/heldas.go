package approval

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/gatehouse/gatehouse/store"
)

// HeldAs returns the id of the plan with which a held call was answered, by the
// call's audit id. It is empty for any other id.
func (s *PlanStore) HeldAs(ctx context.Context, auditID string) (string, error) {
	var payload []byte
	var plan string
	err := s.Store.QueryRow(ctx, `SELECT payload, COALESCE((SELECT max(p.id) FROM plans p WHERE p.query_id = a.query_id), '')
		FROM audit a WHERE a.id = $1 AND a.event_type = $2`, auditID, string(store.Decided)).Scan(&payload, &plan)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	} else if err != nil || plan != "" {
		return plan, err
	}
	var decision struct {
		Rule   string `json:"policy_rule"`
		Reason string `json:"reason"`
	}
	if err := json.Unmarshal(payload, &decision); err != nil || decision.Rule != RuleRepeated {
		return "", err
	}
	return strings.TrimPrefix(decision.Reason, RepeatsPlan), nil
}
