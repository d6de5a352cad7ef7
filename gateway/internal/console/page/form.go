package page

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
)

func (v *Visit) parseForm(crossOrigin *http.CrossOriginProtection) error {
	if crossOrigin.Check(v.Request) != nil {
		v.Metrics.AuthFailures.WithLabelValues(metrics.BadOrigin).Inc()
		return NewError(http.StatusForbidden, "This form was sent from another site, so nothing was done.")
	}
	err := v.Request.ParseForm()
	if err == nil && strings.HasPrefix(v.Request.Header.Get("Content-Type"), "multipart/form-data") {
		err = v.parseUploads()
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return NewError(http.StatusRequestEntityTooLarge, "What you sent is over the limit of 1 MiB, so nothing was done. "+
			"Go back and send less at a time. The operator can load a larger CSV file with `gatehouse import`.")
	}
	if _, refused := errors.AsType[*memory.Refusal](err); refused {
		return err
	}
	if err != nil && v.Request.Method == http.MethodPost {
		return NewError(http.StatusBadRequest, "The form could not be read.")
	}
	return nil
}

func (v *Visit) parseUploads() error {
	if err := v.Request.ParseMultipartForm(middleware.MaxBody); err != nil { // so no upload reaches the disk
		return err
	}
	v.uploads = map[string][]byte{}
	for name, files := range v.Request.MultipartForm.File {
		file, err := files[0].Open()
		if err == nil {
			v.uploads[name], err = io.ReadAll(file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Upload is the content of a file in the posted form, if one was chosen.
func (v *Visit) Upload(name string) (content []byte, chosen bool) {
	content, chosen = v.uploads[name]
	return content, chosen
}

// Field is a value of the posted form. The address has no say in it.
func (v *Visit) Field(name string) string { return v.Request.PostForm.Get(name) }

// UnixLineEnds undoes what a browser does to the line ends in a form.
func UnixLineEnds(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// A Form is a page that can be shown again with what was wrong. It embeds FormError.
type Form interface {
	Data
	SetError(string)
}

// FormError is what the partial "form error" shows.
type FormError struct{ Error string }

// SetError implements Form.
func (f *FormError) SetError(text string) { f.Error = text }

// RenderAgain shows a form once more, as it was filled in, if err is the sender's
// to fix. It returns any other error.
func (v *Visit) RenderAgain(err error, form Form) error {
	status, text := v.Explain(err)
	if status == 0 || status >= http.StatusInternalServerError {
		return err
	}
	form.SetError(text)
	return v.Render(status, form)
}
