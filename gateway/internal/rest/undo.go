package rest

import (
	"bytes"
	"encoding/json"
	"net/http"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/effectrows"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	undoSchema = `{"type":"object","additionalProperties":false,"properties":{"dry_run":{"type":"boolean"}}}`
	undoParam  = `[{"name":"id","in":"path","required":true,"description":"A plan's id, or an auditId.","schema":{"type":"string"}}]`

	// undoRowsShown is how many rows a dry run gives.
	undoRowsShown = 100
)

type undoAnswer struct {
	Status  string `json:"status"`
	DryRun  bool   `json:"dry_run"`
	Undoes  string `json:"undoes"`
	PlanID  string `json:"plan_id,omitempty"`
	Summary string `json:"summary"`
	AuditID string `json:"auditId"`

	RowCount *int64           `json:"row_count,omitempty"`
	Effect   *tool.Effect     `json:"effect,omitempty"`
	Rows     []effectrows.Row `json:"rows,omitempty"`
}

// Undo serves POST /api/undo/:id. A caller who has a module's tool undo__ID gets that.
func (a *API) Undo(c echo.Context, in middleware.Admitted) error {
	ctx, id := c.Request().Context(), c.Param("id")
	if p, err := a.Dispatcher.Authority.Current(ctx, in.Auth); err != nil {
		return err
	} else if p.View.Find(dispatch.UndoTool+separator+id) != nil {
		c.SetParamNames("model", "command")
		c.SetParamValues(dispatch.UndoTool, id)
		return a.Command(c, in)
	}
	dryRun, err := readDryRun(c)
	if err != nil {
		return err
	}
	undone, err := a.Dispatcher.Undo(ctx, dispatch.UndoRequest{Auth: in.Auth, ID: id, DryRun: dryRun, ClientName: "rest"})
	if err != nil {
		return err
	}
	answer := undoAnswer{
		Status: "undone", DryRun: dryRun, Undoes: undone.Write.ID, PlanID: undone.Write.Plan, AuditID: undone.AuditID,
		Summary: undone.Effect.Summary, RowCount: undone.Effect.RowCount,
	}
	if dryRun {
		answer.Status, answer.Effect, answer.Rows = "preview", &undone.Effect, effectrows.PageOf(&undone.Effect, 0, undoRowsShown).Rows
	}
	return c.JSON(http.StatusOK, answer)
}

// readDryRun refuses whatever may have been meant as a dry run, and isn't one.
func readDryRun(c echo.Context) (bool, error) {
	body, err := middleware.ReadBody(c)
	if err != nil {
		return false, err
	}
	if c.QueryString() != "" {
		return false, badRequest(`this route takes no query, so nothing was undone: to preview, send the body {"dry_run":true}`)
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return false, nil
	}
	var members map[string]*bool
	if jsonv2.Unmarshal(body, &members) == nil {
		if dryRun := members["dry_run"]; len(members) == 0 || len(members) == 1 && dryRun != nil {
			return dryRun != nil && *dryRun, nil
		}
	}
	return false, badRequest(`the body must be empty, or JSON of the form {"dry_run":true}, so nothing was undone`)
}

func (d *document) addUndo() {
	d.add("post", "/api/undo/{id}", operation{
		ID: "undo", Summary: "Undo a write, or preview that", Tags: []string{"approvals"},
		Parameters: json.RawMessage(undoParam), Body: withSchema("", []byte(undoSchema)),
		Responses: map[int]payload{
			200: response("It is undone, or this is the preview.", "Object"), 400: response("The body is malformed.", "Error"),
			403: response("This caller may not undo it.", "Error"),
			409: response("It is undone already, can't be undone, or would overwrite later work.", "Error"),
			502: response("Whether it was undone is unknown.", "Error"), 503: response("A system is down, and nothing was undone.", "Error"),
		},
	})
}
