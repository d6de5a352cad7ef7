package accounts

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// An account is a user on the wire.
type account struct {
	ID        string         `json:"id"`
	Groups    []string       `json:"groups"`
	State     identity.State `json:"state"`
	CreatedAt time.Time      `json:"created_at"`

	// Attributes can be read, and no tool sets them.
	Attributes map[string]string `json:"attributes,omitempty"`
}

func accountOf(u identity.User) account {
	return account{ID: u.Name, Groups: u.Groups, State: u.State, CreatedAt: u.CreatedAt, Attributes: u.Attributes}
}

// answer has the shape of a business command's result.
func answer[T account | []account](value T) (json.RawMessage, error) {
	return json.Marshal(struct {
		Status string    `json:"status"`
		Value  T         `json:"value"`
		Denied [0]string `json:"denied"`
	}{Status: "ok", Value: value})
}

// explain lets the caller read what identity meant for it.
func explain(err error) error {
	if refused, ok := errors.AsType[*identity.RefusedError](err); ok {
		return &tool.Error{Class: "refused", Message: refused.Reason}
	}
	if throttled, ok := errors.AsType[*identity.ThrottledError](err); ok {
		return &tool.Error{Class: tool.ClassUnavailable, Message: throttled.Error()}
	}
	return err
}
