package rights

import (
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// ListArguments names the arguments by which a write takes several records.
type ListArguments struct{ IDs, Versions string }

// ListArgumentsBeside gives way to the fields of m, which are arguments of the same
// tool; no field has two underscores. m is nil for a tool that takes no fields.
func ListArgumentsBeside(m *model.Model) ListArguments {
	free := func(name string) string {
		if m != nil && m.Field(name) != nil {
			return name + "__records"
		}
		return name
	}
	return ListArguments{IDs: free("ids"), Versions: free("versions")}
}

// A Target is a record that a write names. Version is 0 if any will do.
type Target struct {
	ID      string
	Version int64
}

// Targets are the records of one write, in the caller's order.
type Targets struct {
	All []Target

	// List is the argument that named them. It is empty for a call with `id`.
	List string
}

// IDs lists those of All.
func (t Targets) IDs() []string {
	ids := make([]string, len(t.All))
	for i, target := range t.All {
		ids[i] = target.ID
	}
	return ids
}

// Targets reads `id` and `version`, or the lists. An empty list is a client's filler.
// The ID is empty if the call leaves it out for a Single model. It may meet any shape of JSON.
func (names ListArguments) Targets(call tool.Call, m *model.Model) (Targets, []tool.Problem) {
	id, version := call.Text(model.ID), Integer(call.Args[model.Version])
	ids, versions := list(call.Args[names.IDs]), list(call.Args[names.Versions])
	r := &argumentReader{}
	if len(ids) == 0 {
		if blank(call.Args[model.ID]) && blank(call.Args[names.IDs]) && !m.Single {
			r.refuse(model.ID, "is required, or `"+names.IDs+"` for several records")
		} else if _, empty := call.Args[names.IDs].([]any); empty && id == "" {
			r.refuse(names.IDs, "is empty: give the id of at least one "+m.Name)
		}
		if len(versions) > 0 {
			r.refuse(names.Versions, "goes with `"+names.IDs+"`: with `id`, use `version`")
		}
		return Targets{All: []Target{{id, version}}}, r.problems
	}

	if id != "" {
		r.refuse(model.ID, "can't go with `"+names.IDs+"`: put every id in the list")
	}
	if version != 0 {
		r.refuse(model.Version, "goes with `id`: with `"+names.IDs+"`, give `"+names.Versions+"` in the same order")
	}
	if len(versions) > 0 && len(versions) != len(ids) {
		r.refuse(names.Versions, fmt.Sprintf("has %d items, and `%s` has %d: give one for each id, in the same order", len(versions), names.IDs, len(ids)))
	}
	t, first := Targets{All: make([]Target, len(ids)), List: names.IDs}, map[string]int{}
	for i, item := range ids {
		id, isText := item.(string)
		if at, repeated := first[id]; repeated {
			r.refuse(fmt.Sprint(names.IDs, ".", i), fmt.Sprintf("repeats `%s.%d`: name each record once", names.IDs, at))
		} else if isText {
			first[id] = i
		}
		if t.All[i].ID = id; i < len(versions) {
			t.All[i].Version = Integer(versions[i])
		}
	}
	return t, r.problems
}
