package rest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/store"
)

const (
	defaultAuditPage = 500
	maxAuditPage     = 1000

	// pruneTool marks the row that records a deletion.
	pruneTool = "audit/before"
)

func auditCursor(c echo.Context) (string, error) {
	cursor, err := store.ParseCursor(c.Param("cursor"))
	if err != nil {
		return "", badRequest("%v", err)
	}
	return cursor, nil
}

// AuditSince serves GET /audit/since/:cursor.
func (a *API) AuditSince(c echo.Context) error {
	cursor, err := auditCursor(c)
	if err != nil {
		return err
	}
	limit := defaultAuditPage
	if text := c.QueryParam("limit"); text != "" {
		if limit, err = strconv.Atoi(text); err != nil || limit < 1 {
			return badRequest("limit must be a number from 1 to %d", maxAuditPage)
		}
	}
	// The outcome of a read that was just answered may still be queued. If it
	// can't be written, what is on disk is still worth having.
	_ = a.Audit.Flush()

	var page struct {
		Rows []*store.Event `json:"rows"`
		Next *string        `json:"next_cursor"`
	}
	ctx := c.Request().Context()
	if page.Rows, err = a.Store.EventsSince(ctx, cursor, min(limit, maxAuditPage)); err != nil {
		return err
	}
	if len(page.Rows) > 0 {
		last := page.Rows[len(page.Rows)-1].ID
		more, err := a.Store.EventsSince(ctx, last, 1)
		if err != nil {
			return err
		}
		if len(more) > 0 {
			page.Next = &last
		}
	}
	return c.JSON(http.StatusOK, page)
}

// AuditBefore serves DELETE /audit/before/:cursor.
func (a *API) AuditBefore(c echo.Context) error {
	cursor, err := auditCursor(c)
	if err != nil {
		return err
	}
	ctx := c.Request().Context()
	var answer struct {
		Deleted int64 `json:"deleted"`

		// KeptAfter is set if rows wait to be sent as OTLP logs, which the store keeps.
		KeptAfter string `json:"kept_after,omitempty"`
	}
	if answer.KeptAfter, err = a.keptAfter(ctx, cursor); err != nil {
		return err
	}
	cursor = cmp.Or(answer.KeptAfter, cursor)
	oldest, err := a.Store.EventsSince(ctx, "0", 2)
	if err != nil {
		return err
	}
	var record *store.Event
	switch {
	case len(oldest) == 0 || oldest[0].ID > cursor:
		cursor = "0" // no row, not even one that comes meanwhile, but there may be room to give back
	case oldest[0].Type == store.Security && oldest[0].Tool == pruneTool && (len(oldest) == 1 || oldest[1].ID > cursor):
		// Deleting only the record of the last deletion leaves none, or a
		// collector that pulls and deletes would never find the log empty.
		cursor = oldest[0].ID
	default:
		if cursor, record, err = a.pruneRecord(ctx, cursor, a.Site.ClientAddress(c.Request())); err != nil {
			return err
		}
	}
	if answer.Deleted, err = a.Store.DeleteEventsOnRecord(ctx, cursor, record); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, answer)
}

// keptAfter returns the last id sent as OTLP logs if a row up to cursor still waits, or else "".
func (a *API) keptAfter(ctx context.Context, cursor string) (string, error) {
	sent, err := a.Store.EventsSentThrough(ctx)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if cursor <= sent {
		return "", nil
	}
	waiting, err := a.Store.EventsSince(ctx, sent, 1)
	if errors.Is(err, store.ErrUnavailable) {
		return sent, nil // on a full disk, the waiting rows may not be sealed
	}
	if err != nil || len(waiting) == 0 || waiting[0].ID > cursor {
		return "", err
	}
	return sent, nil
}

// pruneRecord lowers the cursor to the newest row, so that the record names the last row that goes.
func (a *API) pruneRecord(ctx context.Context, cursor, address string) (through string, record *store.Event, err error) {
	newest, err := a.Store.LastEvents(ctx, 1)
	if err != nil || len(newest) == 0 {
		return "0", nil, err
	}
	through = min(cursor, newest[0].ID)
	record = store.NewEvent(store.Security, "", map[string]string{"action": "audit_deleted", "by": "(collector)", "address": address, "through": through})
	record.Tool = pruneTool
	return through, record, nil
}
