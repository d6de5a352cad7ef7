package effectrows

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
)

// null is NULL as Postgres's COPY writes it. A text that looksNull gets one more backslash.
const null = `\N`

var looksNull = regexp.MustCompile(`^\\+N$`)

// A CSV has a line for a row as it was, and one for it as it will be. Its
// columns say which that is, and then come those of all tables.
type CSV struct {
	writer  *csv.Writer
	columns map[string]int
	rows    int
}

// NewCSV begins the file for the rows of tables. Flush ends it.
func NewCSV(w io.Writer, tables []tool.TableChange) *CSV {
	c := &CSV{writer: csv.NewWriter(w), columns: map[string]int{}}
	// Without the BOM, Excel would not take the file for UTF-8.
	header := []string{"\ufeff_row", "_table", "_statement", "_cause", "_action", "_image", "_changed"}
	for _, table := range tables {
		for _, name := range table.Columns {
			if _, known := c.columns[name]; !known {
				c.columns[name] = len(c.columns)
				header = append(header, csvfile.Guard(name))
			}
		}
	}
	_ = c.writer.Write(header) // Flush reports it
	return c
}

// Write adds the lines of a row.
func (c *CSV) Write(r Row) error {
	c.rows++
	if err := c.writeImage(r, "before", r.Before); err != nil {
		return err
	}
	return c.writeImage(r, "after", r.After)
}

func (c *CSV) writeImage(r Row, image string, values []*string) error {
	if values == nil {
		return nil
	}
	var statement string
	if r.Table.Statement > 0 {
		statement = strconv.Itoa(r.Table.Statement)
	}
	about := []string{
		strconv.Itoa(c.rows), csvfile.Guard(r.Table.Table), statement, csvfile.Guard(string(r.Table.Cause)), string(r.Action()), image,
		csvfile.Guard(strings.Join(r.changedColumns(), ", ")),
	}
	cells := make([]string, len(c.columns))
	for i, value := range values {
		cells[c.columns[r.Table.Columns[i]]] = cell(value)
	}
	return c.writer.Write(slices.Concat(about, cells))
}

func cell(value *string) string {
	switch {
	case value == nil:
		return null
	case looksNull.MatchString(*value):
		return `\` + *value
	default:
		return csvfile.Guard(*value)
	}
}

// Flush writes what is left.
func (c *CSV) Flush() error {
	c.writer.Flush()
	return c.writer.Error()
}
