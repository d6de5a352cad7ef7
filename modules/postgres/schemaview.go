package postgres

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/joins"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/search"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/terse"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
)

// A schemaView is one overview under one policy. It holds nothing of a caller.
type schemaView struct {
	*visible.Database
	db       *database
	overview *catalog.Overview
	joins    map[*visible.Table][]joins.Join
	index    func() *search.Index
}

// schemaViews has the latest view of each database and profile that has been asked for
// one. It lasts as long as its policy is in force.
type schemaViews struct {
	// byDatabase maps a *database to its *latestView.
	byDatabase sync.Map
}

type latestView struct {
	mu   sync.Mutex
	view *schemaView
	// renewing says that a new overview is read behind the calls.
	renewing atomic.Bool
}

// of returns a view that is current. That of a large catalog may lack new tables which
// the question doesn't name, while the next one is prepared.
func (v *schemaViews) of(ctx context.Context, db *database, c tool.Caller, q schemaQuestion) (*schemaView, error) {
	kept, _ := v.byDatabase.LoadOrStore(db, new(latestView))
	latest := kept.(*latestView)
	o, added, err := db.catalog.Overview(ctx, ownerOf(c))
	switch {
	case err != nil || len(added) == 0:
	case !o.IsLarge() || q.mayName(added):
		o, err = db.catalog.ReloadOverview(ctx, ownerOf(c))
	case latest.renewing.CompareAndSwap(false, true):
		// Deferred, or the view of the old overview could replace that of the new one.
		defer func() { go latest.renew(context.WithoutCancel(ctx), db) }()
	}
	if err != nil {
		return nil, err
	}
	return latest.of(db, o), nil
}

// renew leaves a failure to the next call, which tries again.
func (l *latestView) renew(ctx context.Context, db *database) {
	defer l.renewing.Store(false)
	if o, err := db.catalog.ReloadOverview(ctx, ""); err == nil {
		l.of(db, o).index()
	}
}

func (l *latestView) of(db *database, o *catalog.Overview) *schemaView {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.view == nil || l.view.overview != o {
		view := &schemaView{Database: visible.Of(o, db.policy), db: db, overview: o}
		view.joins = joins.Of(view.Tables)
		view.index = sync.OnceValue(func() *search.Index { return search.NewIndex(view.Tables, view.joins) })
		l.view = view
	}
	return l.view
}

// addRowCounts fills in those of the entries that are this view's.
func (v *schemaView) addRowCounts(ctx context.Context, c tool.Caller, entries []terse.Entry) error {
	counted := func(e terse.Entry) bool { return (e.Database == "" || e.Database == v.db.name) && e.MayShowSize() }
	var oids []uint32
	for _, e := range entries {
		if counted(e) {
			oids = append(oids, e.OID)
		}
	}
	estimates, err := v.db.catalog.Estimates(ctx, ownerOf(c), oids)
	for i, e := range entries {
		if rows, known := estimates[e.OID]; known && counted(e) {
			entries[i].Rows = &rows
		}
	}
	return err
}
