package policydiff

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/store"
)

// pageLength is small, as a statement may have 1 MiB.
const pageLength = 100

// A call is the ATTEMPTED row of query or write.
type call struct {
	id, queryID, user, credential, tool, database string
	// statements is empty if the call was refused before its arguments were logged, or
	// if the log has only their start, which could get another verdict than the whole.
	statements []statement
}

type statement struct {
	SQL    string `json:"sql_raw"`
	Params []any  `json:"params"`
}

// callsSince has the newest first.
func callsSince(ctx context.Context, log store.Reader, since time.Time) iter.Seq2[call, error] {
	return func(yield func(call, error) bool) {
		var first ulid.ULID
		_ = first.SetTime(uint64(max(since.UnixMilli(), 0))) // it fails only after the year 10000
		seen := map[string]bool{}
		for before := "Z"; ; {
			page, err := store.Collect(ctx, log, scanCall, `SELECT id, query_id, user_name, mcp_token_id, tool, database_name, payload FROM audit
				WHERE id >= $1 AND id < $2 AND event_type = $3 AND tool IN ('query', 'write') ORDER BY id DESC LIMIT $4`,
				first.String(), before, string(store.Attempted), pageLength)
			if err != nil {
				yield(call{}, err)
			}
			for _, c := range page {
				// A call that met a stale catalog is recorded again.
				if !seen[c.queryID] && !yield(c, nil) {
					return
				}
				before, seen[c.queryID] = c.id, true
			}
			if len(page) < pageLength {
				return
			}
		}
	}
}

func scanCall(row store.Row) (c call, err error) {
	var payload []byte
	if err := row.Scan(&c.id, &c.queryID, &c.user, &c.credential, &c.tool, &c.database, &payload); err != nil {
		return c, err
	}
	var attempt struct {
		statement
		Statements []statement     `json:"statements"`
		Cut        json.RawMessage `json:"_cut"`
	}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	_ = decoder.Decode(&attempt) // a payload of another shape has no statement
	if attempt.Cut != nil {
		return c, nil
	}
	if c.statements = attempt.Statements; c.statements == nil && attempt.SQL != "" {
		c.statements = []statement{attempt.statement}
	}
	return c, nil
}
