package dispatch

import (
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A ListedError is a DecisionError with its Reason taken apart, so that a page can show a list.
type ListedError struct {
	*DecisionError

	// Lead ends with its punctuation. Advice may be empty.
	Lead   string
	Items  []string
	Advice string
}

func (e *ListedError) Unwrap() error { return e.DecisionError }

func outdatedBy(lead string, problems []tool.Problem, advice string) error {
	e := &ListedError{Lead: lead, Advice: advice}
	for _, p := range problems {
		e.Items = append(e.Items, strings.TrimSuffix(tool.ForPeople(p), "."))
	}
	reason := lead + " " + strings.Join(e.Items, "; ")
	if advice != "" {
		reason += ". " + advice
	}
	e.DecisionError = &DecisionError{Outdated, reason}
	return e
}
