package recordpages

import (
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/documents"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
)

// orDocument serves ID.pdf, which the router can't tell from a record's id.
func orDocument(next func(recordsVisit) error) func(recordsVisit) error {
	return func(v recordsVisit) error {
		if !strings.HasSuffix(v.id, documents.Suffix) {
			return next(v)
		}
		d, err := v.client.Document(v.Ctx, v.model, v.id)
		if err != nil {
			return err
		}
		memory.Of(v.Ctx).Sending(cap(d.PDF))
		return documents.Send(v.Response, d)
	}
}
