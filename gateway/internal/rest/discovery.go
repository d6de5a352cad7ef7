package rest

import (
	"encoding/json"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
)

type mcpLink struct {
	Endpoint  string   `json:"endpoint"`
	Transport string   `json:"transport"`
	Versions  []string `json:"protocolVersions"`
}

func (a *API) mcpLink(c echo.Context) mcpLink {
	return mcpLink{Endpoint: a.Site.BaseURL(c.Request()) + "/mcp", Transport: "streamable-http", Versions: a.MCPVersions}
}

// Meta serves GET /api/meta. Without a token it shows only where MCP is.
func (a *API) Meta(c echo.Context, in middleware.Admitted) error {
	var answer struct {
		Value struct {
			Modules json.RawMessage `json:"modules"`
			MCP     mcpLink         `json:"mcp"`
		} `json:"value"`
	}
	meta := &answer.Value
	meta.Modules, meta.MCP = json.RawMessage("[]"), a.mcpLink(c)
	c.Response().Header().Set("Link", "<"+meta.MCP.Endpoint+`>; rel="mcp"`)
	if in.Credential == "" {
		return c.JSON(http.StatusOK, meta)
	}

	ctx := c.Request().Context()
	p, err := a.Dispatcher.Authority.Current(ctx, in.Auth)
	if err != nil {
		return err
	}
	if p.View.Find(a.MetaTool) != nil {
		resp, err := a.Dispatcher.Call(ctx, dispatch.Request{Auth: in.Auth, Tool: a.MetaTool, ClientName: "rest"})
		if err != nil {
			return err
		}
		if resp.Outcome != dispatch.OK {
			return echo.NewHTTPError(http.StatusServiceUnavailable, "the modules could not be listed: try again")
		}
		if err := json.Unmarshal(resp.JSON, &answer); err != nil {
			return err
		}
	}
	return c.JSON(http.StatusOK, meta)
}
