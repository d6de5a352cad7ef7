package approvals

import (
	"io"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/effectview"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/effectrows"
)

// viewEffect has the page of rows that the address asks for.
func (p Pages) viewEffect(v *page.Visit, plan *approval.Plan) (effectview.View, error) {
	offset, err := effectview.Offset(v)
	if err != nil {
		return effectview.View{}, err
	}
	rows := effectrows.Page{Total: plan.ListedRows, Offset: offset, Limit: effectview.PageSize}
	err = p.Dispatcher.Plans.EachRow(v.Ctx, plan, rows.Offset, rows.Limit, func(row effectrows.Row) error {
		rows.Rows = append(rows.Rows, row)
		return nil
	})
	path := "/approvals/" + plan.ID
	return effectview.New(plan.Effect, rows, effectview.Links{Page: path, CSV: path + "/rows.csv"}), err
}

func (p Pages) exportRows(v *page.Visit) error {
	plan, err := p.Dispatcher.PlanWithRows(v.Ctx, v.Principal.Caller, v.Request.PathValue("id"))
	if err != nil {
		return err
	}
	return v.StreamCSV("plan-"+plan.ID, func(w io.Writer) error {
		file := effectrows.NewCSV(w, plan.Effect.Tables)
		if err := p.Dispatcher.Plans.EachRow(v.Ctx, plan, 0, plan.ListedRows, file.Write); err != nil {
			return err
		}
		return file.Flush()
	})
}
