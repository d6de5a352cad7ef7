package session

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

type use struct {
	id string
	at time.Time
}

// Save stores when sessions were last used, which a call only notes in memory.
func (t *Table) Save(ctx context.Context) error {
	for uses := range slices.Chunk(t.unsavedUses(func(*cached) bool { return true }), 500) {
		err := t.store.Write(ctx, func(tx *store.Tx) error {
			tx.QueueLock("sessions")
			saveUses(tx, uses)
			return nil
		})
		if err != nil {
			return err
		}
		t.markSaved(uses)
	}
	return nil
}

// Sweep saves, and drops the sessions that expired or whose credential ended.
func (t *Table) Sweep(ctx context.Context) error {
	if err := t.Save(ctx); err != nil {
		return err
	}
	now := t.store.Now()
	t.mu.Lock()
	maps.DeleteFunc(t.cache, func(_ string, c *cached) bool { return !c.unsaved && now.Sub(c.usedAt) > cacheLifetime })
	t.mu.Unlock()

	return t.store.Write(ctx, func(tx *store.Tx) error {
		// Another replica may be saving the same rows, in another order.
		tx.QueueLock("sessions")
		tx.Queue(`DELETE FROM mcp_sessions WHERE used_at_us < $1
			OR credential_id IN (SELECT id FROM credentials WHERE revoked_at <> 0 OR expires_at <= $2)`,
			now.Add(-idleLifetime-cacheLifetime).UnixMicro(), now.UnixMilli())
		return nil
	})
}

func (t *Table) unsavedUses(include func(*cached) bool) []use {
	t.mu.Lock()
	defer t.mu.Unlock()
	var uses []use
	for id, c := range t.cache {
		if c.unsaved && include(c) {
			uses = append(uses, use{id, c.usedAt})
		}
	}
	return uses
}

func (t *Table) markSaved(uses []use) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, u := range uses {
		if c := t.cache[u.id]; c != nil && c.usedAt.Equal(u.at) {
			c.unsaved = false
		}
	}
}

func saveUses(tx *store.Tx, uses []use) {
	for _, u := range uses {
		tx.Queue(`UPDATE mcp_sessions SET used_at_us = $1 WHERE id = $2 AND used_at_us < $1`, u.at.UnixMicro(), u.id)
	}
}
