// Package pgexec runs statements on a target database, under pinned settings
// and within limits. It decides nothing: its caller has checked the statement.
//
// pgx connects and pools. The messages of a statement are sent and read here,
// so that a read takes one round trip and an oversized row is skipped without
// being held in memory.
package pgexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultPoolSize = 16
	connectTimeout  = 5 * time.Second

	// maxWait bounds the wait for a free connection.
	maxWait = 30 * time.Second
)

// A Pool holds the connections to one database.
type Pool struct {
	conns  *pgxpool.Pool
	limits *ownerLimits
	types  typeCache
	target Target

	// placement is the one that a new connection starts with.
	placement placement

	// replies lends reads the room for their rows.
	replies sync.Pool

	// encodedRows has what Result.Release gave back.
	encodedRows sync.Pool
}

// Open checks the URL, and connects only when a statement needs it.
func Open(url string) (*Pool, error) {
	parsed, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	cfg := parsed.config
	if cfg.ConnConfig.ConnectTimeout == 0 {
		cfg.ConnConfig.ConnectTimeout = connectTimeout
	}
	if cfg.ConnConfig.RuntimeParams["application_name"] == "" {
		cfg.ConnConfig.RuntimeParams["application_name"] = "gatehouse"
	}
	cfg.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	// Pool.use replaces a dead connection, which saves the round trip of a ping.
	cfg.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	conns, err := pgxpool.NewWithConfig(context.Background(), cfg)
	if err != nil {
		return nil, fmt.Errorf("create its pool: %w", err)
	}
	p := &Pool{conns: conns, limits: newOwnerLimits(max(1, int(cfg.MaxConns)*3/4)), placement: parsed.placement}
	p.target = Target{Host: cfg.ConnConfig.Host, Port: int(cfg.ConnConfig.Port), Database: cmp.Or(cfg.ConnConfig.Database, cfg.ConnConfig.User)}
	p.replies.New = func() any { return new(reply) }
	p.encodedRows.New = func() any { return new([]byte) }
	return p, nil
}

// Close waits for running statements, and closes every connection.
func (p *Pool) Close() { p.conns.Close() }

// A Target is the first host of a pool's URL, and its database.
type Target struct {
	Host, Database string
	Port           int
}

// Target says where the pool connects.
func (p *Pool) Target() Target { return p.target }

// Stat describes the pool's use.
func (p *Pool) Stat() *pgxpool.Stat { return p.conns.Stat() }

// use lends work a connection. If that turns out to have died in the pool, as
// after a restart, work runs once more on a new one. A connection counts as
// alive from its first answer, so work must get one before it sends a write.
//
// A call that fails after ctx has ended gives ctx.Err(), and changed nothing,
// unless it gives ErrOutcomeUnknown.
func (p *Pool) use(ctx context.Context, s Session, work func(*conn) error) error {
	leave, err := p.limits.enter(ctx, s.Owner)
	if err != nil {
		return err
	}
	defer leave()
	stale, err := p.useOnce(ctx, s, work)
	if stale {
		p.conns.Reset()
		p.ForgetTypes()
		_, err = p.useOnce(ctx, s, work)
	}
	return err
}

func (p *Pool) useOnce(ctx context.Context, s Session, work func(*conn) error) (stale bool, err error) {
	waiting, stopWaiting := context.WithTimeoutCause(ctx, maxWait, ErrBusy)
	pooled, err := p.conns.Acquire(waiting)
	if err != nil {
		err = cmp.Or(ctx.Err(), context.Cause(waiting), error(&ConnectionError{Cause: err}))
		stopWaiting()
		return false, err
	}
	stopWaiting()
	defer pooled.Release()

	c, err := adopt(ctx, pooled.Conn().PgConn(), p.placement)
	if err != nil {
		return false, &ConnectionError{Cause: err}
	}
	c.answered = false
	unwatch := c.watch(ctx)
	if err = c.configure(s); err == nil {
		err = work(c)
	}
	cancelled := unwatch()
	if c.inTransaction && !c.broken && !cancelled {
		c.rollBack()
	}
	// A cancel request that is still under way would hit the next statement.
	if c.broken || c.inTransaction || cancelled {
		c.close()
	}
	if err != nil && ctx.Err() != nil && !errors.Is(err, ErrOutcomeUnknown) {
		return false, ctx.Err()
	}
	return c.broken && !c.answered && !isTimeout(err), err
}
