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

// schemaViews has the latest view of each database and profile that has needed
// one. It lasts as long as its policy is in force.
type schemaViews struct {
	// byDatabase maps a *database to its *latestView.
	byDatabase sync.Map
}

type latestView struct {
	mu   sync.Mutex
	view *schemaView
	// index is the last one built, which the next starts from.
	index atomic.Pointer[search.Index]
}

// of returns a view that is current.
func (v *schemaViews) of(ctx context.Context, db *database, c tool.Caller) (*schemaView, error) {
	o, err := db.catalog.Overview(ctx, ownerOf(c))
	if err != nil {
		return nil, err
	}
	return v.latest(db).of(db, o), nil
}

// prepare builds the view and index of a large catalog, which would take a call too long.
func (v *schemaViews) prepare(ctx context.Context, db *database) error {
	if large, err := db.catalog.IsLarge(ctx); err != nil || !large {
		return err
	}
	o, err := db.catalog.PrepareOverview(ctx)
	if err == nil {
		v.latest(db).of(db, o).index()
	}
	return err
}

func (v *schemaViews) latest(db *database) *latestView {
	kept, _ := v.byDatabase.LoadOrStore(db, new(latestView))
	return kept.(*latestView)
}

func (l *latestView) of(db *database, o *catalog.Overview) *schemaView {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.view == nil || l.view.overview != o {
		view := &schemaView{Database: visible.Of(o, db.policy), db: db, overview: o}
		view.joins = joins.Of(view.Tables)
		view.index = sync.OnceValue(func() *search.Index {
			index := search.NewIndex(view.Tables, view.joins, l.index.Load())
			l.index.Store(index)
			return index
		})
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
