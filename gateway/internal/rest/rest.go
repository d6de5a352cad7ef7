// Package rest serves the JSON routes: /api for people and agents, and /audit
// for a log collector. It decides nothing.
package rest

import (
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/audit"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/internal/site"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// An API holds the handlers.
type API struct {
	Version  string
	Site     site.Site
	Store    *store.Store
	Identity *identity.Service
	Audit    *audit.Writer

	Dispatcher *dispatch.Dispatcher

	// MetaTool answers GET /api/meta.
	MetaTool string

	// MCPVersions is advertised in the discovery documents.
	MCPVersions []string
}

func badRequest(format string, args ...any) error {
	return echo.NewHTTPError(http.StatusBadRequest, fmt.Sprintf(format, args...))
}

// bind reads a JSON body. shape shows the sender what it should have been, as
// the decoder's own message could repeat a password.
func bind(c echo.Context, into any, shape string) error {
	body, err := middleware.ReadBody(c)
	if err != nil {
		return err
	}
	if json.Unmarshal(body, into) != nil {
		return badRequest("the body must be JSON of the form %s", shape)
	}
	return nil
}
