package postgres

import (
	"context"
	"sync"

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
}

func (v *schemaViews) of(ctx context.Context, db *database, c tool.Caller) (*schemaView, error) {
	o, err := db.catalog.Overview(ctx, ownerOf(c))
	if err != nil {
		return nil, err
	}
	kept, _ := v.byDatabase.LoadOrStore(db, new(latestView))
	latest := kept.(*latestView)
	latest.mu.Lock()
	defer latest.mu.Unlock()
	if latest.view == nil || latest.view.overview != o {
		view := &schemaView{Database: visible.Of(o, db.policy), db: db, overview: o}
		view.joins = joins.Of(view.Tables)
		view.index = sync.OnceValue(func() *search.Index { return search.NewIndex(view.Tables, view.joins) })
		latest.view = view
	}
	return latest.view, nil
}

// ownerOf is whose allowance of connections a caller's look at the catalog takes from.
func ownerOf(c tool.Caller) string {
	if c.Credential == "" {
		return "user " + c.User
	}
	return c.Credential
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
