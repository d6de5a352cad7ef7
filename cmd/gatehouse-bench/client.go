package main

import (
	"bytes"
	"context"

	"github.com/jackc/pgx/v5"
)

// A client makes one call at a time, and checks each answer cheaply.
type client interface {
	// call returns the full check of its answer, if sample is set.
	call(ctx context.Context, key int, sample bool) (check func() error, err error)
	close()
}

func connect(ctx context.Context, t *target, w workload) (client, error) {
	if t.database != nil {
		conn, err := pgx.ConnectConfig(ctx, t.database)
		return &pgxClient{t, w, conn}, err
	}
	s, err := openSession(ctx, t)
	return &mcpClient{s, w}, err
}

type mcpClient struct {
	*session
	workload workload
}

func (c *mcpClient) call(ctx context.Context, key int, sample bool) (func() error, error) {
	answer, err := c.session.call(c.workload, key)
	if err == nil && c.workload.kind == previewRows {
		err = c.target.rejectPlans(ctx)
	}
	if err != nil || !sample {
		return nil, err
	}
	kept := bytes.Clone(answer)
	return func() error { return c.workload.verify(c.target, key, kept) }, nil
}

type pgxClient struct {
	target   *target
	workload workload
	conn     *pgx.Conn
}

// call takes one round trip: no statement comes twice, so none is prepared.
// Every answer is decoded, so every one is checked in full.
func (c *pgxClient) call(ctx context.Context, key int, _ bool) (func() error, error) {
	rows, _ := c.conn.Query(ctx, string(c.workload.appendStatement(nil, key)), pgx.QueryExecModeExec)
	got, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (a account, err error) {
		err = row.Scan(&a.AID, &a.BID, &a.ABalance, &a.Filler)
		return a, err
	})
	if err != nil {
		return nil, err
	}
	return nil, c.workload.verifyAccounts(c.target, key, got)
}

func (c *pgxClient) close() { _ = c.conn.Close(context.Background()) }
