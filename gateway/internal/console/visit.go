package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/store"
)

const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; " +
	"connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"

// A visit is one request for a page.
type visit struct {
	*console
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context

	// These are set behind signedIn.
	auth access.Auth
	who  access.Principal
}

type handler func(*visit) error

func (c *console) serve(h handler) echo.HandlerFunc {
	return func(e echo.Context) error {
		v := &visit{console: c, w: e.Response(), r: e.Request(), ctx: e.Request().Context()}
		for _, name := range e.ParamNames() {
			v.r.SetPathValue(name, e.Param(name))
		}
		header := v.w.Header()
		header.Set("Content-Security-Policy", contentPolicy+"; form-action 'self'")
		header.Set("X-Frame-Options", "DENY")
		// With no-referrer, browsers would send "Origin: null" on our own forms.
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if v.secure() {
			header.Set("Strict-Transport-Security", "max-age=31536000")
		}

		err := v.readForm()
		if err == nil {
			err = h(v)
		}
		if err == nil || e.Response().Committed {
			return err
		}
		status, text := v.explain(err)
		if status == 0 {
			v.Log.Error("a page failed", "route", e.Path(), "error", err)
			status, text = http.StatusInternalServerError, "Something failed inside the gateway. Its log has the cause."
		}
		if strings.HasSuffix(e.Path(), "/options") {
			return e.JSON(status, map[string]string{"error": text})
		}
		return v.render(status, "error", errorPage{Title: errorTitle(status), Text: text})
	}
}

func (v *visit) readForm() error {
	if v.crossOrigin.Check(v.r) != nil {
		v.Metrics.AuthFailures.WithLabelValues(metrics.BadOrigin).Inc()
		return problem(http.StatusForbidden, "This form was sent from another site, so nothing was done.")
	}
	err := v.r.ParseForm()
	if err == nil && strings.HasPrefix(v.r.Header.Get("Content-Type"), "multipart/form-data") {
		err = v.r.ParseMultipartForm(middleware.MaxBody) // so no upload reaches the disk
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return problem(http.StatusRequestEntityTooLarge, "What you sent is over the limit of 1 MiB, so nothing was done. "+
			"Go back and send less at a time. The operator can load a larger CSV file with `gatehouse import`.")
	}
	if err != nil && v.r.Method == http.MethodPost {
		return problem(http.StatusBadRequest, "The form could not be read.")
	}
	return nil
}

func (v *visit) field(name string) string { return v.r.PostForm.Get(name) }
func (v *visit) base() string             { return v.Site.BaseURL(v.r) }
func (v *visit) secure() bool             { return strings.HasPrefix(v.base(), "https:") }
func (v *visit) address() string          { return v.Site.ClientAddress(v.r) }
func (v *visit) user() string             { return v.who.Caller.User }

func (v *visit) write(change func(*store.Tx) error) error { return v.Store.Write(v.ctx, change) }

// unixLines undoes what a browser does to the line ends in a form.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// redirect always uses 303, so that no browser sends a form on to the target.
func (v *visit) redirect(to string) error {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// done redirects, and shows a notice on the next page.
func (v *visit) done(to, notice string) error {
	v.setCookie(noticeCookie, notice, noticeLifetime)
	return v.redirect(to)
}

// localPath returns path if it stays on this site, and the home page if not.
// Browsers read a backslash as a slash, and skip tabs and line ends.
func localPath(path string) string {
	u, err := url.Parse(path)
	if err != nil || u.Scheme != "" || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return path
}
