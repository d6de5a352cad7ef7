package records

import (
	"cmp"
	"context"
	"errors"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// ask is call, with the Message of a Refusal in words for people. subject
// stands for the arguments where a refusal names none by a label.
func (cl *Client) ask(ctx context.Context, subject, name string, args arguments, answer any) error {
	err := cl.call(ctx, name, args, answer)
	if r, refused := errors.AsType[*Refusal](err); refused {
		r.word(subject)
	}
	return err
}

// word keeps the command's own message only where that is about no argument, as
// when the modules changed during the call.
func (r *Refusal) word(subject string) {
	switch {
	case len(r.problems) > 0:
		for i, p := range r.problems {
			if p.Field != "" {
				r.problems[i].Label = cmp.Or(p.Label, subject)
			}
		}
		r.Message = tool.ForPeople(r.problems...)
	case r.Outcome == dispatch.Conflict:
		r.Message = "someone changed this record after you opened it, so nothing was done. This is how it stands now"
	case r.Outcome == dispatch.Denied:
		r.Message = subject + " is too long or malformed, or its module has just changed. Nothing was done: check it, and try again"
	case r.class == recordapi.ClassKeyUsed:
		r.Message = "this form was sent before and carried out then, so nothing was done now. Look at the record before you send it again"
	}
}
