package postgres

import (
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/trial"
)

// unsampled is the witness of a plan of store format 10 or earlier that showed no rows.
const unsampled = "unchecked"

// A rowCheck says how the rows of a run differ from those that were shown, or is nil.
type rowCheck func(run []capture.Step) []tool.Problem

// approved returns the check that holds a change set to what a person has approved. It is nil
// if no rows were shown.
func (s *changeSet) approved(approval *tool.Approval) (rowCheck, error) {
	if approval == nil {
		return nil, nil
	}
	shown := approval.Effect
	switch {
	case approval.Witness == trial.New(s.binding(), nil, nil).Witness:
		return nil, nil
	case shown == nil:
		return sameOr(func(run []capture.Step) bool { return trial.Witnesses(approval.Witness, s.binding(), run) }), nil
	case shown.Target == "" && approval.Witness == unsampled:
		return nil, nil
	case shown.Target == "":
		return sameOr(func(run []capture.Step) bool { return trial.FitsSample(shown, run) }), nil
	case shown.Target != s.db.address:
		return nil, differs(tool.Problem{Message: fmt.Sprintf("it was proposed for the database %s, and would now run on %s", shown.Target, s.db.address)})
	}
	t, err := trial.Decode(shown.Evidence)
	if err != nil || t.Witness != approval.Witness {
		return nil, differs(tool.Problem{Message: "what was shown is no longer kept"})
	} else if t.Binding != s.binding() {
		return nil, differs(tool.Problem{Message: "its names now stand for other tables"})
	}
	return t.Differences, nil
}

// sameOr is for a plan that keeps too little to say what differs.
func sameOr(same func([]capture.Step) bool) rowCheck {
	return func(run []capture.Step) []tool.Problem {
		if same(run) {
			return nil
		}
		return []tool.Problem{{Message: "it would now change other rows, or give them other values"}}
	}
}

func differs(problems ...tool.Problem) error {
	return &tool.Error{Class: tool.ClassConflict, Message: "The rows are no longer those that were shown, so nothing was changed.", Problems: problems}
}
