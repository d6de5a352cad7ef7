package page

import (
	"io"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/memory"
)

// An answer is a page or a redirect. It is written when the handler has returned,
// so that it can be saved first. A download goes straight to Visit.Response.
type answer struct {
	status int

	// page is nil for a redirect.
	page []byte

	// changed is set if the form that it answers has changed something.
	changed bool
}

// OfferCSV has the browser save what is written to Visit.Response as name.csv.
func (v *Visit) OfferCSV(name string) {
	v.Response.Header().Set("Content-Type", "text/csv; charset=utf-8")
	v.Response.Header().Set("Content-Disposition", `attachment; filename="`+name+`.csv"`)
}

// StreamCSV is OfferCSV for a file that write may fail to finish.
func (v *Visit) StreamCSV(name string, write func(io.Writer) error) error {
	v.OfferCSV(name)
	err := write(v.Response)
	if err != nil && v.Response.Committed {
		// Only a broken download tells a browser that the file is not whole.
		v.Log.Warn("an export broke off", "file", name, "error", err)
		panic(http.ErrAbortHandler)
	}
	if err != nil {
		v.Response.Header().Del("Content-Disposition")
	}
	return err
}

func (v *Visit) isScript() bool { return v.route.forScripts && v.Request.Method == http.MethodPost }

func (v *Visit) writeAnswer() error {
	if v.answer == nil || v.Response.Committed {
		return nil
	}
	// A script that followed the redirect itself would use up the notice.
	if v.answer.page == nil && v.isScript() {
		return v.echo.JSON(http.StatusForbidden, map[string]string{"location": v.Response.Header().Get("Location")})
	}
	if v.answer.page != nil {
		v.Response.Header().Set("Content-Type", "text/html; charset=utf-8")
	}
	memory.Of(v.Ctx).Sending(cap(v.answer.page))
	v.Response.WriteHeader(v.answer.status)
	_, err := v.Response.Write(v.answer.page)
	return err
}

// answerError makes a page of a handler's error. It returns one that came too late for that.
func (v *Visit) answerError(err error) error {
	if err == nil || v.Response.Committed {
		return err
	}
	status, text := v.Explain(err)
	if status == 0 {
		v.Log.Error("a page failed", "route", v.echo.Path(), "error", err)
		status, text = http.StatusInternalServerError, faultText
	}
	if v.isScript() {
		return v.echo.JSON(status, map[string]string{"error": text})
	}
	return v.Render(status, ErrorPage{Title: errorTitle(status), Text: text})
}
