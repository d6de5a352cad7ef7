package recordpages

import (
	"fmt"
	"html/template"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/barchart"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/gateway/internal/records/totals"
)

// A chart shows no more than can be told apart. The table has the rest.
const (
	maxColumns = 120
	maxBars    = 20
	maxTicks   = 6
)

var totalsFuncs = template.FuncMap{
	"percent":      func(n float64) string { return fmt.Sprintf("%.2f%%", n) },
	"measureLabel": totals.MeasureLabel,
}

type totalsPage struct {
	*totals.Totals
	Reports []totals.ReportLink

	// Lines is the model of the records' lines, which have totals of their own, or nil.
	Lines *records.Model
}

func (totalsPage) Template() string { return "totals.html" }

// A totalsChart draws the first measure: upright over time, and otherwise lying.
type totalsChart struct {
	*barchart.Chart
	Upright, Cut bool
}

// Chart is nil if there is nothing to draw.
func (p totalsPage) Chart(s totals.Section) *totalsChart {
	periods, cut := p.Timeline(s, maxColumns)
	var bars []barchart.Bar
	for _, period := range periods {
		bar := barchart.Bar{Label: period.Label, Text: "no records"}
		if g := period.Group; g != nil {
			bar.Text, bar.Value = g.Figures[0].Text, g.Figures[0].Size
		}
		bars = append(bars, bar)
	}
	if periods == nil {
		cut = len(s.Bars) > maxBars
		for _, g := range s.Bars[:min(len(s.Bars), maxBars)] {
			bars = append(bars, barchart.Bar{Label: g.Cells[0].Text, Text: g.Figures[0].Text, Value: g.Figures[0].Size})
		}
	}
	if chart := barchart.New(bars, maxTicks); chart != nil {
		return &totalsChart{chart, periods != nil, cut}
	}
	return nil
}

func showTotals(v recordsVisit) error {
	t, err := totals.Read(v.Ctx, v.client, v.model, v.Request.URL.Query())
	if err != nil {
		return err
	}
	listed := v.model
	if ref := v.client.Reach(v.model, v.model.Parent); ref != nil && v.client.Model(ref.To) != nil {
		listed = v.client.Model(ref.To)
	}
	return v.Render(http.StatusOK, totalsPage{t, totals.Reports(v.client, listed), v.client.Model(v.model.Lines)})
}
