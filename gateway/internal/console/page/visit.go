package page

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// A Visit is one request for a page. Its form is already parsed.
type Visit struct {
	*Config
	Response *echo.Response
	Request  *http.Request
	Ctx      context.Context

	// These are set behind SignedIn.
	Auth      access.Auth
	Principal access.Principal

	echo      echo.Context
	templates templates
	route     *Route

	// address is the request's path and query, as they arrived.
	address string
	uploads map[string][]byte

	neededRecentSignIn bool

	// These go into the page that is being made.
	formID, csrf, warning string

	answer *answer
}

// BaseURL is the gateway's address, as the browser knows it.
func (v *Visit) BaseURL() string { return v.Site.BaseURL(v.Request) }

func (v *Visit) isHTTPS() bool { return strings.HasPrefix(v.BaseURL(), "https:") }

// ClientAddress is the browser's, also behind a trusted proxy.
func (v *Visit) ClientAddress() string { return v.Site.ClientAddress(v.Request) }

// User is the name of the signed-in person.
func (v *Visit) User() string { return v.Principal.Caller.User }

// IsAdmin reports whether the signed-in person is an administrator.
func (v *Visit) IsAdmin() bool { return v.Principal.Caller.Holds(tool.AdminGroup) }

// Today is the start of the day in UTC, by the store's clock.
func (v *Visit) Today() time.Time { return v.Store.Now().UTC().Truncate(24 * time.Hour) }

// WriteStore makes a change in one transaction.
func (v *Visit) WriteStore(change func(*store.Tx) error) error { return v.Store.Write(v.Ctx, change) }
