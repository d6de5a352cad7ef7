package page

import (
	"errors"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
)

// A Refusal is what the partial "refusal" shows: an error, and the list that it may have.
type Refusal struct {
	Text   string
	Items  []string
	Advice string
}

// ExplainInParts is Explain for an error that may name several rows or records. A fault gives nil.
func (v *Visit) ExplainInParts(err error) (status int, _ *Refusal) {
	status, text := v.Explain(err)
	if status == 0 {
		return 0, nil
	}
	if e, ok := errors.AsType[*dispatch.ListedError](err); ok {
		return status, &Refusal{Text: prose.Capital(e.Lead), Items: e.Items, Advice: prose.Sentence(e.Advice)}
	}
	return status, &Refusal{Text: text}
}

// ExplainAny is ExplainInParts for a page that must be shown after a fault too. It logs that with logged and attrs.
func (v *Visit) ExplainAny(err error, logged string, attrs ...any) (status int, _ *Refusal) {
	if status, refusal := v.ExplainInParts(err); refusal != nil {
		return status, refusal
	}
	v.Log.Error(logged, append(attrs, "error", err)...)
	return http.StatusInternalServerError, &Refusal{Text: faultText}
}
