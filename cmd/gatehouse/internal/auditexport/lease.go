package auditexport

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const (
	// leaseMargin is what a lease lasts beyond one request: for the store, and for clocks that differ.
	leaseMargin = 20 * time.Second

	releaseTime = time.Second

	collectorSetting = "audit_export_collector"
)

var (
	errNoLease        = errors.New("another process sends the audit log")
	errOtherCollector = errors.New("the store's audit log goes to another collector")
)

// A collector is the one that the cursor counts for.
type collector struct {
	Address  string `json:"address"`
	OfServer bool   `json:"of_server"`
}

// join makes sure that there is a cursor, which keeps rows from deletion.
//
// `gatehouse mcp` inherits its client's variables, which may name the client's own
// collector. Rows sent there would be lost to the team's. So only a server changes
// the collector, and it starts over if the last one was not a server's.
func (e *Exporter) join(ctx context.Context, tx *store.Tx) error {
	own := collector{e.cfg.Address, e.cfg.IsServer}
	known, err := knownCollector(ctx, tx)
	if err != nil {
		return err
	}
	var cursors int
	if err := tx.QueryRow(ctx, `SELECT count(*) FROM audit_cursor`).Scan(&cursors); err != nil {
		return err
	}
	differs := known.Address != "" && known.Address != own.Address
	switch {
	case cursors == 0, differs && own.OfServer && !known.OfServer:
		if err := setCursor(ctx, tx, start); err != nil {
			return err
		}
	case differs && !own.OfServer:
		return errOtherCollector
	case known == own, !differs && known.OfServer:
		return nil
	}
	encoded, err := json.Marshal(own)
	if err != nil {
		return err
	}
	return tx.SetSetting(ctx, collectorSetting, encoded)
}

// knownCollector is the zero one if no process has joined yet.
func knownCollector(ctx context.Context, tx *store.Tx) (known collector, err error) {
	encoded, err := tx.Setting(ctx, collectorSetting)
	if errors.Is(err, store.ErrNotFound) {
		return known, nil
	} else if err != nil {
		return known, err
	}
	err = json.Unmarshal(encoded, &known)
	return known, err
}

func (e *Exporter) leaseEnd() int64 {
	return e.cfg.Store.Now().Add(e.cfg.Timeout + leaseMargin).UnixMilli()
}

// takeLease returns the cursor, or errNoLease.
func (e *Exporter) takeLease(ctx context.Context) (cursor string, err error) {
	err = e.cfg.Store.Write(ctx, func(tx *store.Tx) error {
		if err := e.join(ctx, tx); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `UPDATE audit_cursor SET sender = $1, lease_until = $2 WHERE sender = $1 OR lease_until <= $3 RETURNING sent_through`,
			e.id, e.leaseEnd(), e.cfg.Store.Now().UnixMilli()).Scan(&cursor)
	})
	if errors.Is(err, store.ErrNotFound) {
		return "", errNoLease
	}
	return cursor, err
}

// advance moves the cursor, and has the lease last until leaseEnd. It returns errNoLease
// if that was taken meanwhile: its new holder sends the same rows again.
func (e *Exporter) advance(ctx context.Context, cursor string, leaseEnd int64) error {
	moved, err := e.cfg.Store.Exec(ctx, `UPDATE audit_cursor SET sent_through = $1, lease_until = $2 WHERE sender = $3`, cursor, leaseEnd, e.id)
	if err == nil && moved == 0 {
		return errNoLease
	}
	return err
}

// releaseLease lets another process try, which may have a way to the collector.
func (e *Exporter) releaseLease(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTime)
	defer cancel()
	_, _ = e.cfg.Store.Exec(ctx, `UPDATE audit_cursor SET lease_until = 0 WHERE sender = $1`, e.id) // or else it runs out
}
