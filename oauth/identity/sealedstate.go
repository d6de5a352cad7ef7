package identity

import (
	"encoding/base64"
	"encoding/json"
	"time"
)

// A sealedState is what the browser keeps, so that starting something
// costs the store nothing.
type sealedState struct {
	Value     any   `json:"v"`
	ExpiresAt int64 `json:"e"`
}

func (s *Service) sealState(value any, place string, lifetime time.Duration) (string, error) {
	plain, err := json.Marshal(sealedState{Value: value, ExpiresAt: s.store.Now().Add(lifetime).UnixMilli()})
	if err != nil {
		return "", err
	}
	return base64.RawURLEncoding.EncodeToString(s.store.Seal(plain, place)), nil
}

// openState fills value, and reports whether state is genuine and unexpired.
func (s *Service) openState(state, place string, value any) bool {
	sealed, err := base64.RawURLEncoding.DecodeString(state)
	if err != nil {
		return false
	}
	plain, err := s.store.Unseal(sealed, place)
	e := sealedState{Value: value}
	return err == nil && json.Unmarshal(plain, &e) == nil && e.ExpiresAt > s.store.Now().UnixMilli()
}
