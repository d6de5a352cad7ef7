package propose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// sampleQuery takes a column and its table. The inner limit bounds the scan of a column that is mostly empty.
const sampleQuery = `SELECT to_json(v) FROM (SELECT left(%s::text, 4000) AS v FROM %s LIMIT 2000) s WHERE v <> '' LIMIT 200`

// sample looks at values of the columns whose names say nothing. No value
// outlives the call, and no error has Postgres's message, which could quote one.
func sample(ctx context.Context, url string, tables []proposedTable) error {
	pool := pgexec.NewLazyPool(url)
	defer pool.Retire()
	for i := range tables {
		if err := tables[i].sample(ctx, pool); err != nil {
			return fmt.Errorf("sample %s.%s: %w", tables[i].Schema, tables[i].Name, err)
		}
	}
	return nil
}

func (t *proposedTable) sample(ctx context.Context, pool *pgexec.LazyPool) error {
	if t.Foreign {
		t.unsampled = "its rows are on another server"
		return nil
	}
	session := pgexec.Session{Settings: pgexec.Settings{SearchPath: "pg_catalog", StatementTimeout: 5 * time.Second, LockTimeout: time.Second}}
	for i := range t.Columns {
		c := &t.Columns[i]
		if c.content != "" || !c.holdsText() {
			continue
		} else if !c.Readable {
			t.unsampled = "the role may not read it all"
			continue
		}
		query := fmt.Sprintf(sampleQuery, sqlquote.Identifier(c.Name), sqlquote.Identifier(t.Schema, t.Name))
		values, err := pgexec.InspectJSON[string](ctx, pool, session, query)
		if refused, ok := errors.AsType[*pgexec.ServerError](err); ok && ctx.Err() == nil {
			t.unsampled = "reading it failed or took too long (SQLSTATE " + refused.SQLState + ")"
			return nil
		} else if err != nil {
			return errors.Join(errors.New("the database stopped answering"), ctx.Err())
		}
		var whole bool
		c.content, whole = detect(values)
		c.sampled, c.amongText = c.content != "", !whole
	}
	return nil
}

func (c proposedColumn) holdsText() bool {
	return c.Category == "S" || slices.Contains([]string{"json", "jsonb", "xml", "text[]", "character varying[]", "json[]", "jsonb[]"}, c.Type) ||
		strings.HasSuffix(c.Type, ".hstore")
}
