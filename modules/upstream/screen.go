package upstream

import (
	"context"
	"encoding/json"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A signedInBasis is the Effect.Basis of a call that is made as a person.
type signedInBasis struct {
	User string `json:"user"`
}

// Screen implements tool.Screener. The answer that one person's sign-in gets is not for an approver.
func (*Provider) Screen(_ context.Context, viewer tool.Caller, write tool.Screened) (tool.Screen, error) {
	if write.Effect == nil || write.Effect.Basis == nil {
		return nil, nil
	}
	var basis signedInBasis
	if err := json.Unmarshal(write.Effect.Basis, &basis); err != nil || basis.User == viewer.User {
		return nil, err
	}
	return basis, nil
}

func (signedInBasis) Effect(e tool.Effect) tool.Effect    { return e }
func (signedInBasis) Problem(p tool.Problem) tool.Problem { return p }

func (b signedInBasis) Result(json.RawMessage) json.RawMessage {
	note, _ := json.Marshal(map[string]string{"note": "The call ran as " + b.User + ", so only their agent gets the answer."}) // text always encodes
	return note
}
