package pgexec

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// ErrStale is a statement whose Check failed. Nothing was changed, and its
// result or error is withheld.
var ErrStale = errors.New("the database's definitions have changed")

// A Check is a condition on the system catalogs. It is tested after a
// statement, whose locks keep what it used from changing back.
type Check struct {
	// Condition is SQL of our own. If it is empty, nothing is checked.
	Condition string
	Params    [][]byte

	// Relations, if set, has the oids of all that Condition is about. A read that keeps
	// its plan can then be spared the test, while none of them has changed.
	Relations []string

	// Early has a write test it beforehand instead, after Lock if that is set.
	Early bool
	Lock  string
}

// An outcome is what came back for a Check.
type outcome struct {
	index          int // in its exchange
	answered, held bool
}

// queueCheck adds the session's check to the next exchange.
func (c *conn) queueCheck() {
	k := c.session.Check
	if k.Condition == "" {
		c.outcome = &outcome{index: -1, answered: true, held: true}
		return
	}
	c.outcome = &outcome{index: c.queued}
	c.queueKept("SELECT WHERE "+k.Condition, k.Params)
}

// queueWatchedCheck is queueCheck, but leaves out a test that has held on this connection
// and must still hold. If it can't tell, the outcome is a failure, and spared is true.
//
// It goes by a kept statement that names the relations. Postgres analyzes that again after
// any change to one, and only then does its 'now' become the present transaction's.
func (c *conn) queueWatchedCheck() (spared bool) {
	k := c.session.Check
	if k.Relations == nil || c.placement != inSession {
		c.queueCheck()
		return false
	}
	// The comment ties it to the definitions that are expected.
	watch := fmt.Sprintf("SELECT WHERE 'now'::timestamptz <> now() AND ARRAY['%s'::regclass] IS NOT NULL -- %x",
		strings.Join(k.Relations, "'::regclass, '"), k.Params)
	_, spared = c.plans[watch]
	c.outcome = &outcome{index: c.queued}
	if c.queueKept(watch, nil); !spared {
		c.queueCheck()
	}
	return spared
}

// completed is told of each statement of an exchange that ends well.
func (c *conn) completed(index int, tag []byte) {
	if o := c.outcome; o != nil && !o.answered && o.index == index {
		o.answered, o.held = true, string(tag) == "SELECT 1\x00"
		if !o.held {
			// A plan keeps its table, even when another one comes to have the name.
			c.forgetPlans()
		}
	}
}

// check tests the session's check by itself.
func (c *conn) check() error {
	if c.session.Check.Condition == "" {
		return nil
	}
	if err := c.readWith(nil, c.queueCheck); err != nil {
		return err
	}
	if !c.outcome.held {
		return ErrStale
	}
	return nil
}

// Check tests the session's Check, and runs nothing else.
func (p *Pool) Check(ctx context.Context, s Session) error {
	if s.Check.Condition == "" {
		return nil
	}
	return p.use(ctx, s, (*conn).check)
}

// errorIfCurrent lets an error of Postgres out only if the check holds. The error ended
// its transaction before the check could run, and may quote any value.
func (p *Pool) errorIfCurrent(ctx context.Context, s Session, err error) error {
	if _, fromServer := errors.AsType[*ServerError](err); fromServer {
		if checkErr := p.Check(ctx, s); checkErr != nil {
			return checkErr
		}
	}
	return err
}

// checkEarly is for a write that will itself change what the check looks at.
func (c *conn) checkEarly() error {
	if lock := c.session.Check.Lock; lock != "" {
		c.queue(lock)
	}
	err := c.check()
	c.session.Check = Check{}
	return err
}
