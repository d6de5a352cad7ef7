// Package screen keeps from an approver what their own groups don't allow. A provider
// says what that is. Every effect, row, conflict and result of a plan or an undo passes
// through here on its way to a person.
package screen

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// Screeners are the providers that have screens.
type Screeners struct {
	byName map[string]tool.Screener
	log    *slog.Logger
}

// Among finds them.
func Among(providers []tool.Provider, log *slog.Logger) Screeners {
	s := Screeners{map[string]tool.Screener{}, log}
	for _, p := range slices.Backward(providers) {
		if screener, ok := p.(tool.Screener); ok {
			s.byName[p.Name()] = screener
		}
	}
	return s
}

// For returns the screen of one viewer and one write. It is closed if the provider can't give one.
func (s Screeners) For(ctx context.Context, provider string, viewer tool.Caller, write tool.Screened) Screen {
	screener := s.byName[provider]
	if screener == nil && write.Effect != nil && write.Effect.Basis != nil {
		return Closed("this gateway lacks the provider " + provider)
	} else if screener == nil {
		return Screen{}
	}
	rules, err := contract.Guard(func() (tool.Screen, error) { return screener.Screen(ctx, viewer, write) })
	if known, ok := errors.AsType[*tool.Error](err); ok {
		return Closed(known.Message)
	} else if err != nil {
		s.log.Error("a write's rows are withheld, as its provider gave no screen", "provider", provider, "error", err)
		return Closed("what you may see of them could not be worked out")
	}
	return Screen{rules}
}

// A Screen is for one viewer and one write. The zero value withholds nothing.
type Screen struct{ rules tool.Screen }

// Effect returns what the viewer may see of an effect, and of the rows that it has.
func (s Screen) Effect(whole tool.Effect) tool.Effect {
	if s.rules == nil {
		return whole
	}
	shown := s.rules.Effect(whole)
	shown.Tables = slices.Clone(shown.Tables)
	for i, table := range shown.Tables {
		if table.Rows == nil || len(table.Columns) == 0 {
			shown.Tables[i].Rows = nil
			continue
		}
		shown.Tables[i].Rows = func(yield func(tool.RowChange) bool) {
			table.Rows(func(row tool.RowChange) bool { return yield(Row(&table, row)) })
		}
	}
	return shown
}

// Row returns a row without the values that its table has as Withheld.
func Row(table *tool.TableChange, row tool.RowChange) tool.RowChange {
	if len(table.Withheld) == 0 {
		return row
	}
	row.Before, row.After = slices.Clone(row.Before), slices.Clone(row.After)
	for _, values := range [][]*string{row.Before, row.After} {
		for i := range values {
			if slices.Contains(table.Withheld, table.Columns[i]) {
				values[i] = new(tool.WithheldValue)
			}
		}
	}
	return row
}

// Problems returns what the viewer may be told of a conflict.
func (s Screen) Problems(whole []tool.Problem) (shown []tool.Problem) {
	for _, problem := range whole {
		if s.rules != nil && problem.Table != "" {
			problem = s.rules.Problem(problem)
		}
		if s.rules == nil || !slices.Contains(shown, problem) {
			shown = append(shown, problem)
		}
	}
	return shown
}

// Result returns what the viewer may see of the answer to a write.
func (s Screen) Result(whole json.RawMessage) json.RawMessage {
	if s.rules == nil {
		return whole
	}
	return s.rules.Result(whole)
}
