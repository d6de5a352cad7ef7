package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
	"github.com/gatehouse/gatehouse/store"
)

// actor stands in the audit log for a change that no person made.
const actor = "(gateway)"

var errSuperseded = errors.New("the module has changed in the meantime")

// withdrawChanged binds every replica from its next call on. It also gives a pin that
// matches its Meaning, if it has none.
func (m *module) withdrawChanged(ctx context.Context, offered map[string]remote.Definition) error {
	var names, steps []string
	action := "pin"
	next := maps.Clone(m.pinned)
	for _, t := range m.Tools {
		p, now := next[t.Name], offered[t.Name]
		switch {
		case p.Withdrawn:
		case !p.matches(now):
			p.Withdrawn, action, names = true, "withdraw", append(names, m.NameOf(t))
			steps = append(steps, fmt.Sprintf("Withdraw %s, which has changed upstream.", m.NameOf(t)))
		case p.Meaning == "":
			p.Meaning = now.Digest
			steps = append(steps, fmt.Sprintf("Pin what %s means, which is as it was installed.", m.NameOf(t)))
		}
		next[t.Name] = p
	}
	if steps == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	err := m.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, "modules"); err != nil {
			return err
		}
		rows, err := store.Modules(ctx, tx)
		if err != nil {
			return err
		}
		if !slices.Contains(rows, m.row) {
			return errSuperseded
		}
		row := m.row
		if row.Pinned, err = next.encode(); err != nil {
			return err
		}
		tx.Audit(store.NewEvent(store.Module, actor, pinChange{action, row.ID, row.Version, Name, actor, steps}))
		tx.Invalidate()
		return tx.PutModule(ctx, row)
	})
	if errors.Is(err, errSuperseded) {
		return nil // the next call compares against the new pins
	}
	if err == nil && names != nil {
		m.log.Warn("tools that changed upstream are withdrawn until the module is upgraded", "module", m.row.ID, "tools", names)
	}
	return err
}

// A pinChange has the shape of the registry's audit rows.
type pinChange struct {
	Action   string   `json:"action"`
	Module   string   `json:"module"`
	Version  string   `json:"version"`
	Provider string   `json:"provider"`
	By       string   `json:"by"`
	Steps    []string `json:"steps"`
}
