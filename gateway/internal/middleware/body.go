package middleware

import (
	"bytes"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/memory"
)

// MaxBody is the size limit of a request, on every transport.
const MaxBody = 1 << 20

// Prepare comes before routing. It bounds every body, forgives the slash in
// /mcp/, and keeps browsers from taking JSON for a page.
func Prepare(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		r.Body = http.MaxBytesReader(c.Response().Writer, r.Body, MaxBody)
		if r.URL.Path == "/mcp/" {
			r.URL.Path = "/mcp"
		}
		c.Response().Header()["X-Content-Type-Options"] = []string{"nosniff"}
		return next(c)
	}
}

// ReadBody refuses a body that is declared too large without reading it.
func ReadBody(c echo.Context) ([]byte, error) {
	if c.Request().ContentLength > MaxBody {
		return nil, &http.MaxBytesError{Limit: MaxBody}
	}
	// A declared length reserves little, as a slow client may never send it.
	body := bytes.NewBuffer(make([]byte, 0, min(max(c.Request().ContentLength, 0), 16<<10)+bytes.MinRead))
	_, err := body.ReadFrom(c.Request().Body)
	_, refused := errors.AsType[*memory.Refusal](err)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err != nil && !tooLarge && !refused {
		return nil, echo.NewHTTPError(http.StatusBadRequest, "the request body was cut short, or came too slowly")
	}
	return body.Bytes(), err
}
