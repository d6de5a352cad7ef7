package rest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A tool's name has this where its path has a slash.
const separator = "__"

var statusOf = map[dispatch.Outcome]int{
	dispatch.OK:       http.StatusOK,
	dispatch.Held:     http.StatusAccepted,
	dispatch.Denied:   http.StatusBadRequest,
	dispatch.Failed:   http.StatusBadRequest,
	dispatch.Conflict: http.StatusConflict,
	dispatch.Fault:    http.StatusInternalServerError,
}

// Command serves POST /api/:model/:command.
func (a *API) Command(c echo.Context, in middleware.Admitted) error {
	body, err := middleware.ReadBody(c)
	if err != nil {
		return err
	}
	resp, err := a.Dispatcher.Call(c.Request().Context(), dispatch.Request{
		Auth: in.Auth, Tool: c.Param("model") + separator + c.Param("command"), Args: bytes.TrimSpace(body), ClientName: "rest",
	})
	if err != nil {
		return err
	}
	return answer(c, resp)
}

func answer(c echo.Context, resp dispatch.Response) error {
	memory.Of(c.Request().Context()).Sending(cap(resp.JSON))
	switch {
	case resp.Outcome == dispatch.UnknownTool:
		return echo.NewHTTPError(http.StatusNotFound, "there is no such command, or you may not use it: GET /api/meta lists yours"+resp.WhyMissing)
	case resp.Class == tool.ClassUnavailable:
		return c.JSONBlob(http.StatusServiceUnavailable, resp.JSON)
	case resp.Class == tool.ClassUncertain:
		return c.JSONBlob(http.StatusBadGateway, resp.JSON)
	case resp.Link != "":
		link, _ := json.Marshal(resp.Link) // a string always encodes
		if len(resp.JSON) > len("{}") {
			link = append(link, ',')
		}
		resp.JSON = slices.Concat([]byte(`{"link":`), link, resp.JSON[1:])
	}
	return c.JSONBlob(statusOf[resp.Outcome], resp.JSON)
}
