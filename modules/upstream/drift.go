package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
	"github.com/gatehouse/gatehouse/store"
)

const (
	sweepTimeout = 10 * time.Second

	// actor stands in the audit log for a change that no person made.
	actor = "(gateway)"
)

// Sweep withdraws changed tools that nobody has called. A server that fails is
// only logged, and keeps its tools.
func (p *Provider) Sweep(ctx context.Context) error {
	if _, err := p.Catalog(ctx); err != nil {
		return err
	}
	p.eachServer(func(m *module) {
		bounded, cancel := context.WithTimeout(ctx, sweepTimeout)
		defer cancel()
		session, offered, err := m.server.Open(bounded)
		if err == nil {
			session.Release()
			err = m.withdrawChanged(ctx, offered)
		}
		if err != nil && ctx.Err() == nil {
			p.log.Warn("an upstream server was not checked", "module", m.row.ID, "error", err)
		}
	})
	return nil
}

var errSuperseded = errors.New("the module has changed in the meantime")

// withdrawChanged binds every replica from its next call on.
func (m *module) withdrawChanged(ctx context.Context, offered map[string]remote.Definition) error {
	var names, steps []string
	next := maps.Clone(m.pinned)
	for _, t := range m.Tools {
		if p := next[t.Name]; !p.Withdrawn && p.Digest != offered[t.Name].Digest {
			p.Withdrawn = true
			next[t.Name], names = p, append(names, m.NameOf(t))
			steps = append(steps, fmt.Sprintf("Withdraw %s, which has changed upstream.", m.NameOf(t)))
		}
	}
	if names == nil {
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
		tx.Audit(store.NewEvent(store.Module, actor, withdrawal{"withdraw", row.ID, row.Version, Name, actor, steps}))
		tx.Invalidate()
		return tx.PutModule(ctx, row)
	})
	if errors.Is(err, errSuperseded) {
		return nil // the next call compares against the new pins
	}
	if err == nil {
		m.log.Warn("tools that changed upstream are withdrawn until the module is upgraded", "module", m.row.ID, "tools", names)
	}
	return err
}

// A withdrawal has the shape of the registry's audit rows.
type withdrawal struct {
	Action   string   `json:"action"`
	Module   string   `json:"module"`
	Version  string   `json:"version"`
	Provider string   `json:"provider"`
	By       string   `json:"by"`
	Steps    []string `json:"steps"`
}
