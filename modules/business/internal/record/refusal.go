package record

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// Refusal is the error for everything that the caller can fix.
type Refusal struct {
	// Problems repeat no value of a record, but for ids and the options of a
	// select that everyone may read.
	Problems []tool.Problem

	// Conflict says that the record is no longer at the expected version.
	Conflict bool

	// Missing says that the record which the call names does not exist.
	Missing bool
}

// IsMissing reports whether err is a Refusal for an unknown id.
func IsMissing(err error) bool {
	r, refused := errors.AsType[*Refusal](err)
	return refused && r.Missing
}

func missing(m *model.Model) error {
	return &Refusal{Problems: []tool.Problem{notFound(m)}, Missing: true}
}

func (r *Refusal) Error() string {
	parts := make([]string, len(r.Problems))
	for i, p := range r.Problems {
		if parts[i] = p.Message; p.Field != "" {
			parts[i] = "`" + p.Field + "` " + p.Message
		}
	}
	return strings.Join(parts, "; ")
}

// refuse is for words that suit agents and people alike, or that only a caller
// who writes arguments can meet.
func refuse(field, format string, args ...any) *Refusal {
	return &Refusal{Problems: []tool.Problem{{Field: field, Message: fmt.Sprintf(format, args...)}}}
}

// refusal is nil without problems.
func refusal(problems ...tool.Problem) error {
	if len(problems) == 0 {
		return nil
	}
	return &Refusal{Problems: problems}
}

// blame makes p a problem of the field.
func blame(f *model.Field, p tool.Problem) tool.Problem {
	p.Field, p.Label = f.Name, f.Label()
	return p
}

// notFound is the problem of an id, or of a ref to m.
func notFound(m *model.Model) tool.Problem {
	return tool.Problem{
		Field: model.ID, Message: "matches no " + m.Name + ": find the id with `" + m.Name + "__search`",
		Label: "this " + m.Noun(), Plain: "was not found: it may have been deleted",
	}
}

// inOther words a Refusal of a record that the caller did not name, whose
// fields are not those of the input.
func inOther(m *model.Model, err error) error {
	return within("the "+m.Name+" that this writes", "the "+m.Noun()+" that this writes", err)
}

// within says where a Refusal is, for agents and for people.
func within(place, plainPlace string, err error) error {
	r, ok := errors.AsType[*Refusal](err)
	if !ok {
		return err
	}
	return refusal(tool.Problem{
		Message: fmt.Sprintf("in %s: %v", place, r),
		Plain:   fmt.Sprintf("in %s: %s", plainPlace, tool.ForPeople(r.Problems...)),
	})
}
