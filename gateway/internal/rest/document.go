package rest

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/documents"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// OnlyDocuments refuses a GET of a command, whose path has the shape of a document's.
func OnlyDocuments(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !strings.HasSuffix(c.Param("command"), documents.Suffix) {
			c.Response().Header().Set(echo.HeaderAllow, "OPTIONS, POST")
			return echo.ErrMethodNotAllowed
		}
		return next(c)
	}
}

// Document serves GET /api/MODEL/ID.pdf. An agent's answer is the tool's own, with a link.
func (a *API) Document(c echo.Context, in middleware.Admitted) error {
	resp, err := a.Dispatcher.Call(c.Request().Context(), documents.Request(in.Auth, "rest", c.Param("model"), c.Param("command")))
	c.Response().Header().Set("Cache-Control", "no-store")
	switch {
	case err != nil:
		return err
	case documents.NotFound(resp):
		return echo.NewHTTPError(http.StatusNotFound, "there is no such record or document, or you may not read it: in GET /api/meta, a model with one has the command pdf")
	case resp.Outcome == dispatch.OK:
		d, err := documents.Read(resp)
		if err != nil {
			return err
		} else if d.PDF != nil {
			memory.Of(c.Request().Context()).Sending(cap(d.PDF))
			return documents.Send(c.Response(), d)
		}
	}
	return answer(c, resp)
}

func (d *document) addDocument(model string, t *tool.Tool, caller tool.Caller) {
	done := payload{Description: "The file.", Content: map[string]mediaType{"application/pdf": {json.RawMessage(`{"type":"string","format":"binary"}`)}}}
	if caller.IsAgent() {
		done = response("In value.url, the link at which a person gets the file.", "Answer")
	}
	d.add("get", "/api/"+model+"/{id}"+documents.Suffix, operation{
		ID: t.Name + separator + "file", Summary: t.Title, Tags: []string{model},
		Parameters: json.RawMessage(`[{"name":"id","in":"path","required":true,"schema":{"type":"string"}}]`),
		Responses: map[int]payload{
			200: done, 400: response("It can't be made, with the cause.", "Error"), 503: response("Too many are being made.", "Error"),
		},
	})
}
