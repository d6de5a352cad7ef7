package records

import (
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// An Erasure says what an erasing action would do, or why it is Refused.
type Erasure struct {
	recordapi.Erasure
	Refused string
}

// Erasure is nil for an action that erases nothing. It writes nothing.
func (cl *Client) Erasure(ctx context.Context, m *Model, a Action, rows ...Row) (*Erasure, error) {
	if !a.Erases || len(rows) == 0 {
		return nil, nil
	}
	args := arguments{"id": rows[0].ID, "erasure": a.Name}
	if len(rows) > 1 {
		args["erasure_ids"] = idsOf(rows)
	}
	var answer struct{ Value recordapi.Erasure }
	err := cl.ask(ctx, "the form", m.Name+"__get", args, &answer)
	if r, refused := errors.AsType[*Refusal](err); refused {
		return &Erasure{Refused: prose.Sentence(r.Message)}, nil
	}
	return &Erasure{Erasure: answer.Value}, err
}
