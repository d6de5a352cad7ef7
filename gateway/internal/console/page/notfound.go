package page

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
)

var errNoPage = NewError(http.StatusNotFound, "There is no such page, or you hold no group that opens it.")

// forPrograms are the starts of paths that answer with JSON, whoever asks.
var forPrograms = []string{"/api/", "/mcp", "/.well-known/"}

// CatchStrays answers a browser that asks for an address without a page. One that
// only has a slash too many, or is a key of guesses, leads to the page that was meant.
func (r Router) CatchStrays(guesses map[string]string) {
	answerStray := r.serve(&Route{}, func(v *Visit) error {
		meant := *v.Request.URL
		meant.Path, meant.RawPath = strings.TrimRight(meant.Path, "/"), ""
		if guess, ok := guesses[meant.Path]; ok {
			meant.Path = guess
		}
		if meant.Path != v.Request.URL.Path {
			return v.Redirect(localPath(meant.RequestURI()))
		}
		_, _ = v.Identify() // only for the navigation
		return errNoPage
	})
	answerProgram := r.echo.HTTPErrorHandler
	r.echo.HTTPErrorHandler = func(err error, c echo.Context) {
		request := c.Request()
		stray := (errors.Is(err, echo.ErrNotFound) || errors.Is(err, echo.ErrMethodNotAllowed)) && request.Method == http.MethodGet && isBrowsing(request) &&
			!slices.ContainsFunc(forPrograms, func(start string) bool { return strings.HasPrefix(request.URL.Path, start) })
		if stray {
			err = answerStray(c)
		}
		if err != nil {
			answerProgram(err, c)
		}
	}
}
