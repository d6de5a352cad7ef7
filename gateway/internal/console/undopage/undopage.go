// Package undopage has the page on which a person previews the undo of one write,
// and runs it. The dispatcher decides who may.
package undopage

import (
	"embed"
	"errors"
	"html/template"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/auditlog"
	"github.com/gatehouse/gatehouse/gateway/internal/console/effectview"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/writeview"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/effectrows"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

//go:embed templates/*.html
var files embed.FS

const clientName = "console"

var errNoWrite = page.NewError(http.StatusNotFound, "No write has this id, or you could not have approved it. "+
	"One that changed nothing is not kept, and one that can't be undone is forgotten after 30 days.")

// Pages serves /undo.
type Pages struct {
	Identity   *identity.Service
	Dispatcher *dispatch.Dispatcher
	Trail      *trail.Trail
}

// Route adds the page to r.
func (p Pages) Route(r page.Router) {
	r = r.With(page.Files{FS: files, Funcs: template.FuncMap{"sentence": prose.Sentence}}, effectview.Files(), writeview.Files())
	r.Get("/undo/:id", page.SignedIn(p.show))
	r.Post("/undo/:id", page.SignedIn(p.undo))
}

type undoPage struct {
	writeview.Write
	Refusal *page.Refusal

	// Approver is empty if the write was not held, or its plan is no longer kept.
	Approver string

	// Agent is the label of the credential, if an agent made the write.
	Agent string

	// Forbidden says why this person may not undo it.
	Forbidden string

	// Preview is nil if the undo was not tried, or was refused. Outcome is its summary.
	Preview *effectview.View
	Outcome string
}

func (undoPage) Template() string { return "undo.html" }

func (p Pages) load(v *page.Visit) (*undoPage, error) {
	person := v.Principal.Caller
	write, err := p.Dispatcher.FindWrite(v.Ctx, person, v.Request.PathValue("id"))
	if refused, ok := errors.AsType[*dispatch.DecisionError](err); ok && refused.Obstacle == dispatch.Forbidden || errors.Is(err, journal.ErrNoWrite) {
		return nil, errNoWrite
	} else if err != nil {
		return nil, err
	}
	data := &undoPage{Forbidden: p.Dispatcher.WhyForbidden(person, write.Approvers, write.AgentOwner())}
	if data.Forbidden != "" && person.User != write.User && !v.IsAdmin() {
		return nil, errNoWrite
	}
	return data, p.describe(v, data, write)
}

// describe adds who made the write, who approved it, and what was asked.
func (p Pages) describe(v *page.Visit, data *undoPage, write *journal.Entry) error {
	owned, err := agents.All(v, p.Identity, write.User)
	if err != nil {
		return err
	}
	data.Agent = owned.Labels()[write.Credential]
	if plan, err := p.Dispatcher.Plans.Get(v.Ctx, write.Plan); err == nil {
		data.Approver = plan.DecidedBy
	} else if !errors.Is(err, approval.ErrNoPlan) {
		return err
	}
	if _, err := auditlog.CatchUp(v.Ctx, p.Dispatcher, p.Trail); err != nil {
		return err
	}
	data.Write, err = writeview.Describe(v, p.Trail, write, data.Forbidden == "")
	return err
}

func (p Pages) show(v *page.Visit) error {
	data, err := p.load(v)
	if err != nil {
		return err
	}
	if data.Forbidden != "" || data.WhyNot() != "" || !isDeliberate(v.Request) {
		return v.Render(http.StatusOK, data)
	}
	offset, err := effectview.Offset(v)
	if err != nil {
		return err
	}
	preview, err := p.Dispatcher.Undo(v.Ctx, dispatch.UndoRequest{Auth: v.Auth, ID: data.ID, DryRun: true, ClientName: clientName})
	if err != nil {
		// The page is what was asked for, so a conflict is no error of the request.
		return refuse(v, data, err, http.StatusOK)
	}
	view := effectview.New(&preview.Effect, effectrows.PageOf(&preview.Effect, offset, effectview.PageSize), effectview.Links{Page: "/undo/" + data.ID})
	data.Preview, data.Outcome = &view, preview.Effect.Summary
	return v.Render(http.StatusOK, data)
}

// isDeliberate is false for a visit that another site or the browser itself has
// started. A preview runs the undo and rolls it back, which may fire triggers.
func isDeliberate(r *http.Request) bool {
	from := r.Header.Get("Sec-Fetch-Site")
	return from != "cross-site" && from != "same-site" && r.Header.Get("Sec-Purpose") == ""
}

func (p Pages) undo(v *page.Visit) error {
	undone, refusal := p.Dispatcher.Undo(v.Ctx, dispatch.UndoRequest{Auth: v.Auth, ID: v.Request.PathValue("id"), ClientName: clientName})
	if refusal == nil {
		return v.Redirect("/undo/" + undone.Write.ID)
	}
	data, err := p.load(v)
	if errors.Is(err, errNoWrite) {
		return err
	} else if err != nil {
		return refusal
	}
	status, _ := v.Explain(refusal)
	return refuse(v, data, refusal, status)
}

func refuse(v *page.Visit, data *undoPage, refusal error, status int) error {
	if _, data.Refusal = v.ExplainInParts(refusal); data.Refusal == nil {
		return refusal
	}
	return v.Render(status, data)
}
