package rest

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

type mcpLink struct {
	Endpoint  string   `json:"endpoint"`
	Transport string   `json:"transport"`
	Versions  []string `json:"protocolVersions"`
}

func (a *API) mcpLink(c echo.Context) mcpLink {
	return mcpLink{Endpoint: a.Site.BaseURL(c.Request()) + "/mcp", Transport: "streamable-http", Versions: a.MCPVersions}
}

// Meta serves GET /api/meta.
func (a *API) Meta(c echo.Context) error {
	link := a.mcpLink(c)
	c.Response().Header().Set("Link", "<"+link.Endpoint+`>; rel="mcp"`)
	return c.JSON(http.StatusOK, struct {
		Modules []struct{} `json:"modules"`
		MCP     mcpLink    `json:"mcp"`
	}{[]struct{}{}, link})
}

// OpenAPI serves GET /api/openapi.json.
func (a *API) OpenAPI(c echo.Context) error {
	type object = map[string]any
	text := object{"type": "string"}
	return c.JSON(http.StatusOK, object{
		"openapi": "3.1.0",
		"info":    object{"title": "Gatehouse", "version": a.Version},
		"servers": []object{{"url": a.Site.BaseURL(c.Request())}},
		"x-mcp":   a.mcpLink(c),
		"paths": object{"/api/auth/login": object{"post": object{
			"operationId": "login",
			"summary":     "Get a person's bearer token",
			"requestBody": object{"required": true, "content": object{"application/json": object{"schema": object{
				"type": "object", "required": []string{"username", "password"},
				"properties": object{"username": text, "password": text, "code": text},
			}}}},
			"responses": object{
				"200": object{"description": "The token, and when it expires."},
				"401": object{"description": "The sign-in failed."},
				"429": object{"description": "Too many attempts."},
			},
		}}},
	})
}
