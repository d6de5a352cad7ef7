package record

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

const day = 24 * time.Hour

// TraceClock has the Writer note which dates and times its expressions take from
// the clock, for FromClock. It works each of them out twice.
func (w *Writer) TraceClock() { w.clocked = map[fieldValue]string{} }

// FromClock spells a value that came from the clock in a way that doesn't depend on
// when the write runs, such as "today+30". For any other value it gives "".
func (w *Writer) FromClock(f *model.Field, v any) string {
	return w.clocked[fieldValue{f, v}]
}

func (d *draft) sinceToday(ctx context.Context, text string) string {
	if text == d.w.stamp {
		return "now"
	}
	date, timeOfDay := splitTime(text)
	today := d.w.now.Truncate(day)
	if timeOfDay == "" {
		today, _ = splitTime(d.today(ctx))
	}
	return fmt.Sprintf("today%+d%s", date.Sub(today)/day, timeOfDay)
}

// traceClock notes v, the value of e for f, if it would be another a day later. So a
// date that the expression only passes on, in place of today's, counts as data.
func (d *draft) traceClock(ctx context.Context, f *model.Field, e *model.Expr, v any) {
	w := d.w
	if w.clocked == nil || v == nil || f.Kind != model.Date && f.Kind != model.Datetime {
		return
	}
	today := d.env(ctx)
	tomorrow := model.Env{
		Now: dayLater(today.Now), Record: w.dayLater(d.Model, today.Record), Line: w.dayLater(d.Model.Lines, today.Line),
		Input: w.dayLater(d.inputs, today.Input), Single: today.Single, First: today.First,
		Ref: func(ref *model.Field, id string) (model.Record, error) {
			found, err := today.Ref(ref, id)
			return w.dayLater(ref.To, found), err
		},
	}
	for _, line := range today.Lines {
		tomorrow.Lines = append(tomorrow.Lines, w.dayLater(d.Model.Lines, line))
	}
	if later, err := e.Eval(tomorrow); err == nil && later != v {
		w.clocked[fieldValue{f, v}] = d.sinceToday(ctx, v.(string))
	}
}

// dayLater is the record as the same write would have it a day later.
func (w *Writer) dayLater(m *model.Model, r model.Record) model.Record {
	later := maps.Clone(r)
	for name, v := range r {
		if (name == model.CreatedAt || name == model.UpdatedAt) && v == w.stamp || w.FromClock(m.Field(name), v) != "" {
			later[name] = dayLater(v.(string))
		}
	}
	return later
}

func dayLater(text string) string {
	date, timeOfDay := splitTime(text)
	return date.Add(day).Format(time.DateOnly) + timeOfDay
}

// splitTime takes the value of a Date or a Datetime.
func splitTime(text string) (date time.Time, timeOfDay string) {
	date, _ = time.Parse(time.DateOnly, text[:len(time.DateOnly)]) // Field.Parse has checked it
	return date, text[len(time.DateOnly):]
}
