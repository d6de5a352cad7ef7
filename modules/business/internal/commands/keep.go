package commands

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/history"
	"github.com/gatehouse/gatehouse/modules/business/internal/idempotency"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

// keep enters a write in the history, and tells the journal how to undo it. summary
// must hold no personal data. It returns what the write erased, if anything.
func (c modelTools) keep(ctx context.Context, r running, summary string) (*tool.Erasure, error) {
	changes, err := r.writer.Outcome(ctx)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	undo := tool.Undo{Summary: summary}
	if undo.Refusal, err = whyFinal(ctx, r.writer, changes); err != nil {
		return nil, err
	}
	if r.entry.State = history.Final; undo.Refusal == "" {
		r.entry.State, undo.Images = history.Undoable, []byte(r.entry.ID)
	}
	if err := c.history().Add(ctx, r.tx, r.entry, changes); err != nil {
		return nil, err
	}
	erased, err := c.erase(ctx, r.tx, changes)
	if err != nil || r.Journal == nil {
		return erased, err
	}
	return erased, r.Journal.Keep(ctx, undo)
}

// erase deletes the earlier values of the records that changes erase. It returns nil if they erase none.
func (c modelTools) erase(ctx context.Context, tx *store.Tx, changes []record.Change) (*tool.Erasure, error) {
	owners := map[string]*model.Model{}
	for _, change := range changes {
		if change.Erased {
			owners[change.OwnerID()] = change.Model.Owner()
		}
	}
	if len(owners) == 0 {
		return nil, nil
	}
	ids := slices.Sorted(maps.Keys(owners))
	answered, err := idempotency.MayHold(ctx, tx, ids)
	if err != nil {
		return nil, err
	}
	for _, id := range answered {
		if err := idempotency.Erase(ctx, c.store, tx, owners[id], id); err != nil {
			return nil, err
		}
	}
	auditIDs, err := history.Erase(ctx, tx, ids)
	return &tool.Erasure{RecordIDs: ids, AuditIDs: auditIDs}, err
}

// whyFinal says why a write with this Outcome can't be undone, or gives "".
func whyFinal(ctx context.Context, w *record.Writer, changes []record.Change) (string, error) {
	if len(changes) == 0 {
		return "It changes nothing, so there is nothing to undo.", nil
	}
	if slices.ContainsFunc(changes, func(c record.Change) bool { return c.Erased }) {
		return "It erases personal data and the record's history for good, so it can't be undone, nor can an earlier write of the record.", nil
	}
	at := slices.IndexFunc(changes, func(c record.Change) bool { return c.TookNumber() || c.Froze() })
	if at < 0 {
		return "", nil
	}
	final := changes[at]
	cause := "makes the " + final.Model.Noun() + " final"
	if final.TookNumber() {
		cause = "gives the " + final.Model.Noun() + " its number"
	}
	// The first is the record that the command names, whose effects may have made the other.
	// A new record's own actions reverse just this write, so they are tried first.
	candidates := []record.Change{changes[0], final}
	if final.Before == nil {
		slices.Reverse(candidates)
	}
	for _, c := range candidates {
		actions, err := w.Reversals(ctx, c)
		if err != nil {
			return "", err
		}
		var ways []string
		for _, a := range actions {
			ways = append(ways, fmt.Sprintf("“%s” (%s__%s)", a.Label(), c.Model.Name, a.Name))
		}
		if len(ways) > 0 {
			return fmt.Sprintf("It %s, so it can't be undone. To reverse it, run %s on the %s.", cause, strings.Join(ways, " or "), c.Model.Noun()), nil
		}
	}
	return fmt.Sprintf("It %s, so it can't be undone. No action reverses it: correct it with a new record.", cause), nil
}
