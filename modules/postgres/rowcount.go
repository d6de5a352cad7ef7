package postgres

import (
	"encoding/json"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// statisticsQuery has the rows that this backend has changed and not yet reported.
// That may include earlier transactions, so only a difference tells.
const statisticsQuery = `SELECT pg_catalog.json_build_object('kept', pg_catalog.current_setting('track_counts')::bool,
	'tables', pg_catalog.json_agg(t)) FROM (
		SELECT nspname AS schema, relname AS name, pg_catalog.pg_stat_get_xact_tuples_inserted(c.oid) AS inserted,
			pg_catalog.pg_stat_get_xact_tuples_updated(c.oid) AS updated, pg_catalog.pg_stat_get_xact_tuples_deleted(c.oid) AS deleted
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE relkind = 'r' AND nspname <> 'pg_catalog'
	) t WHERE inserted + updated + deleted > 0`

type statistics struct {
	Kept   bool
	Tables []struct {
		Schema, Name               string
		Inserted, Updated, Deleted int64
	}
}

// changedRows is how many rows a statement changed.
type changedRows struct {
	// own leaves out what triggers and cascades did. all has that too, where it is known.
	own, all int64
	// uncounted says that own may be too low.
	uncounted bool
}

// A rowCounter counts the rows that one write changes, in its transaction.
type rowCounter struct {
	verdict *policy.Verdict
	before  changedRows
}

func (c *rowCounter) start(tx *pgexec.Tx) (err error) {
	if c.verdict.Count == policy.CountStatistics {
		c.before, err = c.read(tx)
	}
	return err
}

// finish takes the number in the statement's command tag.
func (c *rowCounter) finish(tx *pgexec.Tx, tagged int64) (changedRows, error) {
	if c.verdict.StatementType == "SELECT" && !c.verdict.ChangesSchema {
		// Its tag counts the rows returned.
		tagged = 0
	}
	if c.verdict.Count != policy.CountStatistics {
		return changedRows{own: tagged, all: tagged}, nil
	}
	after, err := c.read(tx)
	return changedRows{max(tagged, after.own-c.before.own), max(tagged, after.all-c.before.all), after.uncounted}, err
}

func (c *rowCounter) read(tx *pgexec.Tx) (rows changedRows, err error) {
	var s statistics
	found, err := tx.Rows(pgexec.Query{SQL: statisticsQuery})
	if err == nil {
		err = json.Unmarshal([]byte(found[0][0]), &s)
	}
	for _, t := range s.Tables {
		rows.own += c.verdict.Changed(policy.Name{Schema: t.Schema, Name: t.Name}, t.Inserted, t.Updated, t.Deleted)
		rows.all += t.Inserted + t.Updated + t.Deleted
	}
	rows.uncounted = !s.Kept || c.verdict.ChangesForeignTable
	return rows, err
}
