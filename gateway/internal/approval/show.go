package approval

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/internal/arguments"
	"github.com/gatehouse/gatehouse/gateway/internal/effectrows"
	"github.com/gatehouse/gatehouse/gateway/internal/screen"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// GetFor is Get for a person, to whom a plan that is not VisibleTo them is ErrNoPlan.
// The plan is whole, so it is not for showing.
func (s *PlanStore) GetFor(ctx context.Context, person tool.Caller, id string) (*Plan, error) {
	// A decision prepares the call again.
	return s.getCounted(ctx, id, func(p *Plan) (int, bool) { return arguments.Cost(p.Call.Args), p.VisibleTo(person) })
}

// Show is GetFor with what the person may see. Only those who may decide get the data in
// its effect, as the agent could not read it, and they get it through their screen.
func (s *PlanStore) Show(ctx context.Context, person tool.Caller, id string) (*Plan, error) {
	p, err := s.getCounted(ctx, id, func(p *Plan) (int, bool) { return 0, p.VisibleTo(person) })
	if err != nil {
		return nil, err
	} else if !p.DecidableBy(person) {
		p.Effect.Changes, p.Effect.Sample, p.Effect.SampleSums, p.Effect.Target, p.ListedRows = nil, nil, nil, "", 0
		return p, nil
	}
	whole := p.Effect
	p.Effect = new(s.Screen(ctx, person, p).Effect(*whole))
	start := 0
	for i, table := range whole.Tables {
		if len(table.Columns) == 0 {
			continue
		}
		rows := int(table.Inserted + table.Updated + table.Deleted)
		if len(p.Effect.Tables[i].Columns) == 0 {
			p.withheldRows, p.ListedRows = append(p.withheldRows, span{start, start + rows}), max(0, p.ListedRows-rows)
		}
		start += rows
	}
	return p, nil
}

// A span is some of a plan's stored rows, from start up to end.
type span struct{ start, end int }

// EachRow calls each for at most limit of a plan's ListedRows, after the first offset.
// It holds one part at a time, and no connection while each runs.
func (s *PlanStore) EachRow(ctx context.Context, p *Plan, offset, limit int, each func(effectrows.Row) error) error {
	screened := func(row effectrows.Row) error {
		if len(row.Table.Columns) < max(len(row.Before), len(row.After)) {
			return errMissingPart(p, rowsPart) // its provider yielded other rows than it counted
		}
		return each(effectrows.Row{Table: row.Table, RowChange: screen.Row(row.Table, row.RowChange)})
	}
	if offset >= p.ListedRows {
		return nil
	}
	left := span{offset, offset + min(limit, p.ListedRows-offset)}
	for _, gap := range p.withheldRows {
		if err := s.eachStoredRow(ctx, p, span{left.start, min(left.end, gap.start)}, screened); err != nil {
			return err
		}
		width := gap.end - gap.start
		left = span{max(left.start, gap.start) + width, left.end + width}
	}
	return s.eachStoredRow(ctx, p, left, screened)
}
