package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresConnections = 9

	// setUpLock is an arbitrary advisory lock key: "gatehous" in ASCII.
	setUpLock = 0x67617465686f7573
)

func openPostgres(url string) (engine, error) {
	cfg, err := pgx.ParseConfig(url)
	if err != nil {
		return engine{}, fmt.Errorf("the store address (--db or GATEHOUSE_DB): %w", err)
	}
	if cfg.ConnectTimeout == 0 {
		cfg.ConnectTimeout = 5 * time.Second
	}
	cfg.RuntimeParams["search_path"] = "gatehouse"
	cfg.RuntimeParams["application_name"] = "gatehouse store"
	// A frozen replica must not hold the chain lock, and so stop the others.
	cfg.RuntimeParams["idle_in_transaction_session_timeout"] = "30s"
	// Locks, not snapshots, order the store's transactions.
	cfg.RuntimeParams["default_transaction_isolation"] = "read committed"

	// Writers have their own pool, so that slow pages can't hold up decisions.
	reads := stdlib.GetConnector(*cfg)
	writes := pipelineConnector{stdlib.GetConnector(*cfg, stdlib.OptionAfterConnect(requireDurableCommits))}
	pool := func(connector driver.Connector, size int) *sql.DB {
		db := sql.OpenDB(connector)
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
		db.SetConnMaxIdleTime(5 * time.Minute)
		return db
	}
	return engine{
		reader: pool(reads, postgresConnections), writer: pool(writes, postgresConnections),
		urgent: pool(reads, 1), urgentWriter: pool(writes, 1), probe: pool(reads, 1),
		readShares: newShares(postgresConnections), writeShares: newShares(postgresConnections), dialect: Postgres,
	}, nil
}

// requireDurableCommits overrides a server that acknowledges commits before
// they are on disk, and leaves every stronger setting alone.
func requireDurableCommits(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SELECT set_config('synchronous_commit', 'on', false)
		WHERE current_setting('synchronous_commit') = 'off'`)
	return err
}

// pastEndedConnections repeats a read that met a pooled connection
// which the server had ended. The driver checks only those idle for a second,
// so after a quick restart each of the others would fail one call.
func pastEndedConnections[T any](try func() (T, error)) (T, error) {
	for range postgresConnections {
		if result, err := try(); !wasEnded(err) {
			return result, err
		}
	}
	return try()
}

func wasEnded(err error) bool {
	const adminShutdown = "57P01"
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.Code == adminShutdown
}

func (e engine) lockPostgres(ctx context.Context) (unlock func(), err error) {
	conn, err := e.writer.Conn(ctx)
	if err != nil {
		return nil, err
	}
	unlock = func() {
		// If this fails the connection is gone, and the lock with it.
		_, _ = conn.ExecContext(context.WithoutCancel(ctx), `SELECT pg_advisory_unlock($1)`, setUpLock)
		_ = conn.Close()
	}
	if _, err := conn.ExecContext(ctx, `SELECT pg_advisory_lock($1)`, setUpLock); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	// CREATE SCHEMA IF NOT EXISTS needs a right that the schema's owner may lack.
	var exists bool
	err = conn.QueryRowContext(ctx, `SELECT to_regnamespace('gatehouse') IS NOT NULL`).Scan(&exists)
	if err == nil && !exists {
		_, err = conn.ExecContext(ctx, `CREATE SCHEMA gatehouse`)
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
