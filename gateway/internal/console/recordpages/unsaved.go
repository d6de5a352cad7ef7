package recordpages

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

type unsavedPage struct{ Leftovers []records.Leftover }

func (unsavedPage) Template() string { return "unsaved.html" }

// showUnsaved answers a request for what the person can't use. If that is a
// record's form, what they typed into it comes back.
func showUnsaved(v recordsVisit) error {
	typed, err := v.client.Leftovers(v.Ctx, v.id, v.Request.PostForm)
	switch {
	case err != nil:
		return err
	case len(typed) == 0:
		return records.ErrNotFound
	default:
		return v.Render(http.StatusNotFound, unsavedPage{typed})
	}
}
