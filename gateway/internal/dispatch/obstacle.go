package dispatch

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

const (
	notAsShown  = "the plan is no longer what was shown, so nothing was run"
	callAgain   = "Reject it, or have the agent make the call again"
	conflictWhy = notAsShown + ": its records, its rows or its tool have changed since. " + callAgain

	// maxDifferences bounds those that the gateway itself names.
	maxDifferences = 10
)

// A conflictError is a DecisionError whose Reason may hold row data. The audit log gets conflictWhy.
type conflictError struct{ told error }

func (e conflictError) Error() string { return conflictWhy }
func (e conflictError) Unwrap() error { return e.told }

// A staleStepError is a DecisionError that preparing the call again may mend.
type staleStepError struct{ *DecisionError }

func (e staleStepError) Unwrap() error { return e.DecisionError }

func repeatIfStale(attempt func() (Decision, error)) (Decision, error) {
	for tries := 1; ; tries++ {
		decision, err := attempt()
		if _, stale := errors.AsType[staleStepError](err); !stale || tries == maxSteps {
			return decision, err
		}
	}
}

// obstacle words an error that left everything as it was. The advice is the
// gateway's alone, as a provider writes its own for the agent.
func (d *Dispatcher) obstacle(c *call, err error) error {
	const stillWaits = "nothing was run, and the plan still waits: "
	switch known := describe(err); {
	case errors.Is(err, store.ErrUnavailable):
		return err
	case known.Class == tool.ClassCancelled:
		return context.Canceled
	case known.Class == classInternal:
		return fmt.Errorf("approve %s: %w", c.Tool, err)
	case known.Class == tool.ClassUnavailable:
		return &DecisionError{Unreached, stillWaits + known.Message}
	case known.Class == tool.ClassStale:
		return staleStepError{&DecisionError{Unreached, stillWaits + known.Message}}
	case known.Locked:
		return outdated("another transaction holds the rows, so nothing was run, and the plan still waits. Try again shortly")
	case known.Class == tool.ClassConflict && len(known.Problems) > 0:
		return conflictError{outdatedBy(notAsShown+". What differs:", c.screen.Problems(known.Problems), callAgain)}
	case known.Class == tool.ClassConflict:
		return conflictError{&DecisionError{Outdated, conflictWhy}}
	default:
		return outdated(notAsShown+". Reject it. %s", forApprover(known.Message, c.screen.Problems(known.Problems)))
	}
}

// forApprover quotes a refusal that has no wording for people.
func forApprover(forAgent string, problems []tool.Problem) string {
	if len(problems) > 0 {
		return "The cause: " + tool.ForPeople(problems...)
	}
	return "The agent would now be told: “" + strings.TrimSuffix(forAgent, ".") + "”"
}

func otherTarget(shown, now *tool.Effect) tool.Problem {
	return tool.Problem{Message: fmt.Sprintf("it was proposed for %s, and would now run on %s", shown.Target, now.Target)}
}

// differences names what a reader could see between two previews of one call.
func differences(shown, now *tool.Effect) []tool.Problem {
	if shown.Target != "" && shown.Target != now.Target {
		return []tool.Problem{otherTarget(shown, now)}
	}
	var found []tool.Problem
	if shown.Summary != now.Summary {
		found = append(found, tool.Problem{Message: fmt.Sprintf("it would now be “%s”", now.Summary)})
	}
	for i := range min(len(shown.Changes), len(now.Changes)) {
		for _, text := range recordDifferences(shown.Changes[i], now.Changes[i]) {
			found = append(found, tool.Problem{Label: shown.Changes[i].Record + ":", Message: text})
		}
	}
	return found[:min(len(found), maxDifferences)]
}

func recordDifferences(shown, now tool.Change) (texts []string) {
	for _, field := range now.Fields {
		switch i := slices.IndexFunc(shown.Fields, func(f tool.FieldChange) bool { return f.Name == field.Name }); {
		case i >= 0 && shown.Fields[i].Before != field.Before:
			texts = append(texts, fmt.Sprintf("%s was “%s”, and is now “%s”", field.Name, clip(shown.Fields[i].Before), clip(field.Before)))
		case i < 0 || shown.Fields[i].After != field.After:
			texts = append(texts, fmt.Sprintf("%s would now become “%s”", field.Name, clip(field.After)))
		}
	}
	if shown.Lines != nil && !reflect.DeepEqual(shown.Lines, now.Lines) {
		texts = append(texts, "its lines have changed")
	}
	return texts
}
