package pgexec

import (
	"strconv"
	"time"
)

// A Session says for whom and how statements run.
type Session struct {
	// Owner shares one allowance of connections among its statements.
	Owner string

	Settings Settings

	// Locals are set for one transaction, in order.
	Locals []Local

	// Check must hold for Read and Examine to succeed.
	Check Check
}

// A Local is a setting whose value is bound, and so is in no statement's text.
type Local struct{ Name, Value string }

// Settings are the settings that a policy chooses. A zero timeout is none.
type Settings struct {
	SearchPath                    string
	StatementTimeout, LockTimeout time.Duration
}

// placement is where a connection's settings are kept.
type placement int

const (
	// unplaced settings must be placed before the next statement.
	unplaced placement = iota

	// inSession: the backend serves only this connection, and has the settings.
	// A read can't change them, as it always ends in ROLLBACK.
	inSession

	// inEachTransaction: a pooler may hand each transaction another backend,
	// and must never hand our settings to its other clients.
	inEachTransaction
)

// setAll fixes everything that decides how a statement is read or a value is
// spelled. It runs under an unknown search_path, hence the qualified names.
const setAll = `SELECT pg_catalog.set_config(name, value, $4) FROM (VALUES
	('search_path', $1), ('statement_timeout', $2), ('lock_timeout', $3),
	('standard_conforming_strings', 'on'), ('client_encoding', 'UTF8'), ('array_nulls', 'on'),
	('DateStyle', 'ISO, MDY'), ('TimeZone', 'UTC'), ('IntervalStyle', 'postgres'),
	('bytea_output', 'hex'), ('extra_float_digits', '1')) AS s (name, value)`

// ownBackend holds if the backend is the one that greeted us. A pooler greets
// with a process id of its own making.
const ownBackend = ` WHERE pg_catalog.pg_backend_pid()::pg_catalog.int8 OPERATOR(pg_catalog.=) $5`

func (s Settings) params(local bool) [][]byte {
	return [][]byte{
		[]byte(s.SearchPath),
		strconv.AppendInt(nil, s.StatementTimeout.Milliseconds(), 10),
		strconv.AppendInt(nil, s.LockTimeout.Milliseconds(), 10),
		strconv.AppendBool(nil, local),
	}
}

// configure makes s the settings of the transactions that follow. Setting them
// costs Postgres more than a point query does, so a backend of our own keeps them.
func (c *conn) configure(session Session) error {
	s, before := session.Settings, c.session.Settings
	c.session = session
	if c.placement == inEachTransaction || c.placement == inSession && s == before {
		return nil
	}
	c.placement = unplaced
	r := reply{maxBytes: readBufferSize}
	c.queueInto(&r, setAll+ownBackend, append(s.params(false), strconv.AppendUint(nil, uint64(c.pg.PID()), 10))...)
	if err := c.exchange(&r); err != nil {
		return err
	}
	if c.placement = inSession; r.tag.RowsAffected() == 0 {
		c.placement = inEachTransaction
	}
	return nil
}

// queueBegin opens a transaction. The settings are in force before Postgres
// parses the next statement, and if they fail it is skipped.
func (c *conn) queueBegin(begin string) {
	c.queue(begin)
	c.queueSettings()
}

func (c *conn) queueSettings() {
	if c.placement != inSession {
		c.queue(setAll, c.session.Settings.params(true)...)
	}
	for _, local := range c.session.Locals {
		c.queueLocal(local)
	}
}

func (c *conn) queueLocal(local Local) {
	c.queueKept("SELECT pg_catalog.set_config($1, $2, true)", [][]byte{[]byte(local.Name), append([]byte{}, local.Value...)})
}

// distrustSession is for a COMMIT, which keeps whatever a trigger has set.
func (c *conn) distrustSession() {
	if c.placement == inSession {
		c.placement = unplaced
	}
}
