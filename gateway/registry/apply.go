package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// applyTimeout allows for indexing and filling in a large table.
const applyTimeout = 30 * time.Minute

// Action is what a change does to a module.
type Action string

// The actions.
const (
	Install   Action = "install"
	Upgrade   Action = "upgrade"
	Uninstall Action = "uninstall"
)

// A Plan has changes in their order, and none if there is nothing to do.
type Plan struct {
	Changes []Change `json:"changes"`

	// Digest stands for the changes, and for the manifests and pins behind them.
	Digest string `json:"-"`
}

func (d *draft) plan(changes []Change) Plan {
	hash := sha256.New()
	for i, m := range d.changes {
		fmt.Fprintf(hash, "%q\n", append([]string{changes[i].String(), m.was.Manifest, m.was.Pinned, m.next.Manifest, m.next.Pinned}, changes[i].Steps...))
	}
	return Plan{Changes: changes, Digest: hex.EncodeToString(hash.Sum(nil))}
}

// A Change is what happens to one module.
type Change struct {
	Action  Action `json:"action"`
	Module  string `json:"module"`
	Version string `json:"version"`

	// From is the version that is replaced, or whose kept data is taken up.
	From string `json:"from,omitempty"`

	// Steps are sentences for people. Any lines after a step's first are code that it is about.
	Steps []string `json:"steps"`
}

// String is the change's headline.
func (c Change) String() string {
	switch {
	case c.Action == Uninstall:
		return fmt.Sprintf("Uninstall %s %s.", c.Module, c.Version)
	case c.Action == Upgrade:
		return fmt.Sprintf("Upgrade %s from %s to %s.", c.Module, c.From, c.Version)
	case c.From != "":
		return fmt.Sprintf("Install %s %s, with the data kept from %s.", c.Module, c.Version, c.From)
	}
	return fmt.Sprintf("Install %s %s.", c.Module, c.Version)
}

// ErrPlanChanged is a change that is no longer what was shown. Nothing was done.
var ErrPlanChanged = errors.New("the plan has changed since it was shown")

var (
	errConcurrentChange = errors.New("another change of modules came first")
	errDryRun           = errors.New("a dry run is rolled back")
)

func anyPlan(Plan) error { return nil }

// execute drafts and pins outside the transaction, which on SQLite holds up
// every call. It starts over if the modules changed in the meantime. An error
// from accept rolls the work back.
func (r *Registry) execute(ctx context.Context, by string, accept func(Plan) error, decide func(*draft) error) (Plan, error) {
	ctx, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	for {
		d, err := r.draft(ctx)
		if err != nil {
			return Plan{}, err
		}
		if err := decide(d); err != nil {
			return Plan{}, refused(err)
		}
		if err := d.pin(ctx); err != nil {
			return Plan{}, cmp.Or(ctx.Err(), refused(err))
		}
		plan := Plan{Changes: []Change{}}
		if len(d.changes) == 0 {
			err = accept(plan)
		} else {
			err = r.store.Write(ctx, func(tx *store.Tx) error {
				changes, err := r.apply(ctx, tx, by, d)
				if err != nil {
					return err
				}
				plan = d.plan(changes)
				return accept(plan)
			})
		}
		switch {
		case err == nil, errors.Is(err, errDryRun):
			return plan, nil
		case !errors.Is(err, errConcurrentChange):
			return Plan{}, err
		}
	}
}

// A repinner is a Host whose pins can differ in text, and yet say the same.
type repinner interface {
	// Repin returns what to store in place of was, which is was itself if nothing has changed.
	Repin(was, fetched string) string
}

// pin also drops the changes that turn out to change nothing.
func (d *draft) pin(ctx context.Context) (err error) {
	for i := range d.changes {
		if m := &d.changes[i]; m.next.Active {
			host := d.hosts[m.next.Provider]
			if m.next.Pinned, err = host.Pin(ctx, m.file, m.next.Manifest); err != nil {
				return err
			}
			if host, ok := host.(repinner); ok && m.was.Active {
				m.next.Pinned = host.Repin(m.was.Pinned, m.next.Pinned)
			}
		}
	}
	d.changes = slices.DeleteFunc(d.changes, func(m moduleChange) bool {
		return m.was.Active == m.next.Active && m.was.Manifest == m.next.Manifest && m.was.Pinned == m.next.Pinned
	})
	return nil
}

func (r *Registry) apply(ctx context.Context, tx *store.Tx, by string, d *draft) (changes []Change, err error) {
	if err := tx.Lock(ctx, "modules"); err != nil {
		return nil, err
	}
	rows, err := store.Modules(ctx, tx)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(rows, d.before) {
		return nil, errConcurrentChange
	}
	for _, m := range d.changes {
		change, err := r.applyChange(ctx, tx, m)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
		tx.Audit(store.NewEvent(store.Module, by, struct {
			Change
			By       string `json:"by"`
			Provider string `json:"provider"`
			Manifest string `json:"manifest_sha256"`
		}{change, by, m.next.Provider, fmt.Sprintf("%x", sha256.Sum256([]byte(m.next.Manifest)))}))
	}
	tx.Invalidate()
	return changes, nil
}

func (r *Registry) applyChange(ctx context.Context, tx *store.Tx, m moduleChange) (Change, error) {
	change := Change{Action: Uninstall, Module: m.next.ID, Version: m.next.Version, Steps: []string{}}
	if !m.next.Active {
		change.Steps = []string{"Remove its tools."}
		if hasRecords(m.next.Provider) {
			change.Steps[0] += " Its data is kept for a later install."
		}
		return change, tx.PutModule(ctx, m.next)
	}
	if change.Action = Install; m.was.Active {
		change.Action = Upgrade
	}
	if m.was.Active || hasRecords(m.next.Provider) {
		change.From = m.was.Version
	}
	m.next.InstalledAt = r.store.Now()
	steps, err := r.hosts[m.next.Provider].Apply(ctx, tx, m.file, m.was, m.next, m.others)
	if err != nil {
		return change, refused(fmt.Errorf("can't %s %s %s:\n%w", change.Action, change.Module, change.Version, err))
	}
	change.Steps = append(change.Steps, steps...)
	return change, tx.PutModule(ctx, m.next)
}
