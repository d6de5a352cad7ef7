package auditlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/eventtext"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/excerpt"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/store"
)

// maxIndented bounds the payloads that are laid out, which can make one sixty times as long.
const maxIndented = 64 << 10

type detailPage struct {
	describedLine
	Timeline []timelineRow

	// Traces has the call's trace id, and then those of the decisions about its plan.
	Traces []string

	// Write is nil unless the call changed something.
	Write *journal.Entry
}

func (detailPage) Template() string { return "detail.html" }

type timelineRow struct {
	*trail.Row
	Description     eventtext.Description
	IndentedPayload string
	Cuts            excerpt.Cuts
}

// cutsOf believes only the rows of a denied call, as no others are cut.
func cutsOf(line trail.Line, r *trail.Row) excerpt.Cuts {
	if line.Fields.Decision != trail.Denied {
		return nil
	}
	return excerpt.In(r.Payload)
}

func (p Pages) showDetail(v *page.Visit) error {
	if _, err := CatchUp(v.Ctx, p.Dispatcher, p.Trail); err != nil {
		return err
	}
	line, err := p.Trail.LineOf(v.Ctx, strings.ToUpper(v.Request.PathValue("id")))
	if errors.Is(err, store.ErrNotFound) {
		return page.NewError(http.StatusNotFound, "The audit log has no row with this id. A collector may have deleted it.")
	}
	if err != nil {
		return err
	}
	list, err := agents.All(v, p.Identity, line.User)
	if err != nil {
		return err
	}
	data := detailPage{describedLine: describeLine(line, list.Labels())}
	if line.IsCall() {
		data.Write, _ = p.Dispatcher.FindWrite(v.Ctx, v.Principal.Caller, line.ID) // the rows are worth showing without it
	}
	for _, r := range line.Rows {
		if r.TraceID != "" && !slices.Contains(data.Traces, r.TraceID) {
			data.Traces = append(data.Traces, r.TraceID)
		}
		var indented bytes.Buffer
		if len(r.Payload) <= maxIndented {
			_ = json.Indent(&indented, r.Payload, "", "  ") // an edited payload is shown as it is
		}
		data.Timeline = append(data.Timeline, timelineRow{
			r, eventtext.Row(r, line.Plan), cmp.Or(indented.String(), string(r.Payload)), cutsOf(line, r),
		})
	}
	return v.Render(http.StatusOK, data)
}
