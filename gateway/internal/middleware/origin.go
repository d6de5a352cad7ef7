package middleware

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
)

// Origin refuses pages of foreign origins, and gives the others CORS. It must
// come before Bearer, as a preflight carries no token.
func (g *Guard) Origin(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		origins := c.Request().Header["Origin"]
		if len(origins) == 0 {
			return next(c)
		}
		c.Response().Header().Add("Vary", "Origin")
		if len(origins) > 1 || origins[0] == "" || !g.Site.AllowsOrigin(c.Request(), origins[0]) {
			g.Metrics.AuthFailures.WithLabelValues(metrics.BadOrigin).Inc()
			return echo.NewHTTPError(http.StatusForbidden, "this origin is not allowed: an operator can list it in GATEHOUSE_ALLOWED_ORIGINS")
		}
		return cors(c, origins[0], next)
	}
}

// AnyOrigin opens a route that needs no cookie and no token to every page.
func AnyOrigin(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error { return cors(c, "*", next) }
}

func cors(c echo.Context, origin string, next echo.HandlerFunc) error {
	header := c.Response().Header()
	header.Set("Access-Control-Allow-Origin", origin)
	if c.Request().Method != http.MethodOptions {
		header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, Mcp-Protocol-Version, WWW-Authenticate, Retry-After, Link")
		return next(c)
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Accept, Last-Event-ID, Mcp-Session-Id, Mcp-Protocol-Version, Mcp-Method, Mcp-Name, Traceparent, Tracestate")
	header.Set("Access-Control-Max-Age", "600")
	return c.NoContent(http.StatusNoContent)
}
