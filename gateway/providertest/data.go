package providertest

import (
	"context"
	"strings"

	"github.com/gatehouse/gatehouse/store"
)

// rowQueries gives, for each table of the store, a query for its rows as text.
const rowQueries = `SELECT format('SELECT %Q || %s FROM "%w" ORDER BY 1', t.name, group_concat(format('quote("%w")', c.name), ' || '), t.name)
	FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' GROUP BY t.name ORDER BY t.name`

// data is all that a provider can change, as text.
func (c *checker) data(ctx context.Context) string {
	texts := func(query string) []string {
		rows, err := store.Collect(ctx, c.store, func(row store.Row) (text string, err error) {
			err = row.Scan(&text)
			return text, err
		}, query)
		if err != nil {
			c.report("the store can't be read: %v", err)
		}
		return rows
	}
	var all []string
	for _, query := range texts(rowQueries) {
		all = append(all, texts(query)...)
	}
	return strings.Join(append(all, c.outsideData()), "\n")
}

func (c *checker) outsideData() string {
	if c.Data == nil {
		return ""
	}
	return c.Data()
}

func (c *checker) wantUnchanged(ctx context.Context, toolName, what string, work func()) {
	before := c.data(ctx)
	if work(); c.data(ctx) != before {
		c.report("%s: %s changes data", toolName, what)
	}
}
