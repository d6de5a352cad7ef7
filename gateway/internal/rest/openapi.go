package rest

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// The parts of OpenAPI 3.1 that the document uses.
type (
	document struct {
		OpenAPI    string                          `json:"openapi"`
		Info       map[string]string               `json:"info"`
		Servers    []map[string]string             `json:"servers"`
		MCP        mcpLink                         `json:"x-mcp"`
		Paths      map[string]map[string]operation `json:"paths"`
		Components json.RawMessage                 `json:"components"`
	}
	operation struct {
		ID          string                `json:"operationId"`
		Summary     string                `json:"summary"`
		Description string                `json:"description,omitempty"`
		Tags        []string              `json:"tags"`
		Security    []map[string][]string `json:"security,omitempty"`
		Parameters  json.RawMessage       `json:"parameters,omitempty"`
		Body        *payload              `json:"requestBody,omitempty"`
		Responses   map[int]payload       `json:"responses"`
	}
	payload struct {
		Description string               `json:"description,omitempty"`
		Content     map[string]mediaType `json:"content"`
	}
	mediaType struct {
		Schema json.RawMessage `json:"schema"`
	}
)

const (
	components = `{"securitySchemes":{"bearer":{"type":"http","scheme":"bearer"}},"schemas":{
		"Answer":{"type":"object","properties":{"value":{"description":"The record, the list or the report."},"denied":{"type":"array","items":{"type":"string"}}}},
		"Held":{"type":"object","required":["approval_required","plan_id"],"properties":{"approval_required":{"type":"boolean"},"plan_id":{"type":"string"},"review_url":{"type":"string"}}},
		"Error":{"type":"object","required":["error"],"properties":{"error":{"type":"string"}}},
		"Object":{"type":"object"}}}`
	loginSchema  = `{"type":"object","required":["username","password"],"properties":{"username":{"type":"string"},"password":{"type":"string"},"code":{"type":"string"}}}`
	rejectSchema = `{"type":"object","properties":{"reason":{"type":"string","maxLength":1000}}}`
	planParam    = `[{"name":"plan_id","in":"path","required":true,"schema":{"type":"string"}}]`
)

func withSchema(description string, schema []byte) *payload {
	return &payload{Description: description, Content: map[string]mediaType{"application/json": {schema}}}
}

func response(description, schema string) payload {
	return *withSchema(description, []byte(`{"$ref":"#/components/schemas/`+schema+`"}`))
}

// OpenAPI serves GET /api/openapi.json: the routes that the caller may use.
func (a *API) OpenAPI(c echo.Context, in middleware.Admitted) error {
	doc := document{
		OpenAPI: "3.1.0", Info: map[string]string{"title": "Gatehouse", "version": a.Version},
		Servers: []map[string]string{{"url": a.Site.BaseURL(c.Request())}}, MCP: a.mcpLink(c), Components: json.RawMessage(components),
		Paths: map[string]map[string]operation{"/api/auth/login": {"post": {
			ID: "login", Summary: "Get a person's bearer token", Tags: []string{"auth"}, Body: withSchema("", []byte(loginSchema)),
			Responses: map[int]payload{
				200: response("The token, and when it expires.", "Object"),
				401: response("The sign-in failed.", "Error"), 429: response("Too many attempts.", "Error"),
			},
		}}},
	}
	if in.Credential != "" {
		p, err := a.Dispatcher.Authority.Current(c.Request().Context(), in.Auth)
		if err != nil {
			return err
		}
		if !p.Caller.IsAgent() {
			doc.addLogout()
			doc.addPlans()
			doc.addUndo()
		}
		doc.addCommands(p)
	}
	return c.JSON(http.StatusOK, doc)
}

func (d *document) add(method, path string, op operation) {
	op.Security = []map[string][]string{{"bearer": {}}}
	op.Responses[401] = response("The token is missing or has ended.", "Error")
	op.Responses[404] = response("It does not exist, or is not for this caller.", "Error")
	d.Paths[path] = map[string]operation{method: op}
}

func (d *document) addLogout() {
	d.add("post", "/api/auth/logout", operation{
		ID: "logout", Summary: "End the bearer token that is sent", Tags: []string{"auth"},
		Responses: map[int]payload{200: response("The token has ended.", "Object")},
	})
}

func (d *document) addCommands(p access.Principal) {
	for _, t := range p.View.Tools {
		model, command, ok := strings.Cut(t.Name, separator)
		if !ok {
			continue
		}
		if t.Document {
			d.addDocument(model, t.Tool, p.Caller)
		}
		responses := map[int]payload{200: response("Done.", "Answer"), 400: response("Refused, with the cause.", "Error")}
		if t.Access.Kind != tool.Read {
			responses[409] = response("The record has changed since it was read.", "Error")
		}
		if p.Caller.IsAgent() && (t.Access.Kind != tool.Read || t.Egress) {
			responses[202] = response("It waits for a person.", "Held")
		}
		d.add("post", "/api/"+model+"/"+command, operation{
			ID: t.Name, Summary: t.Title, Description: t.Description, Tags: []string{model}, Body: withSchema("", t.Schema.JSON), Responses: responses,
		})
	}
}

func (d *document) addPlans() {
	tags, id := []string{"approvals"}, json.RawMessage(planParam)
	d.add("get", "/api/plans", operation{ID: "plans", Summary: "List the plans that wait", Tags: tags,
		Responses: map[int]payload{200: response("The plans, newest first.", "Object")}})
	d.add("get", "/api/plans/{plan_id}", operation{ID: "plan", Summary: "Get a plan and its effect", Tags: tags, Parameters: id,
		Responses: map[int]payload{200: response("The plan.", "Object")}})
	d.add("get", "/api/plans/{plan_id}/rows", operation{ID: "plan_rows", Summary: "Get the rows that a plan changes", Tags: tags,
		Parameters: json.RawMessage(strings.TrimSuffix(planParam, "]") + "," + rowsParams + "]"),
		Responses: map[int]payload{
			200: response("A page of the rows.", "Object"), 400: response("The limit or the offset is out of range.", "Error"),
			403: response("This caller may not decide.", "Error"),
		}})
	d.add("post", "/api/plans/{plan_id}/trial", operation{ID: "plan_trial", Summary: "Start the trial that a plan awaits", Tags: tags, Parameters: id,
		Responses: map[int]payload{
			200: response("The plan, with the effect that was found.", "Object"), 403: response("This caller may not approve.", "Error"),
			409: response("The plan awaits no trial, or the trial failed.", "Error"), 503: response("A system is down, and the plan still waits.", "Error"),
		}})
	decided := func(done string) map[int]payload {
		return map[int]payload{
			200: response(done, "Object"), 403: response("This caller may not decide.", "Error"),
			409: response("The plan has ended, failed, or is no longer what was shown.", "Error"),
			502: response("Whether it was applied is unknown.", "Error"), 503: response("A system is down, and the plan still waits.", "Error"),
		}
	}
	d.add("post", "/api/approve/{plan_id}", operation{ID: "approve", Summary: "Approve a plan", Tags: tags, Parameters: id, Responses: decided("It ran.")})
	d.add("post", "/api/reject/{plan_id}", operation{ID: "reject", Summary: "Reject a plan", Tags: tags, Parameters: id,
		Body: withSchema("", []byte(rejectSchema)), Responses: decided("It is rejected.")})
}
