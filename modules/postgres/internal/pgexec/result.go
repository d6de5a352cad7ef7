package pgexec

import (
	"strconv"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgjson"
)

// A Result is what a statement returned, within its caps.
type Result struct {
	// Columns is a JSON array of {name, type}, and Rows one of objects.
	Columns, Rows []byte

	// Returned counts Rows. Affected is Postgres's own count for a write,
	// whatever was cut.
	Returned, Affected int64

	Truncated bool

	// Leading has the first column of a Statement that LeadsWithOwn, up to maxLeadingBytes.
	Leading []string
}

func encodeResult(r *reply, types []*pgjson.Type, maxBytes int) (Result, error) {
	keys, keyBytes := make([][]byte, len(types)), 0
	columns := append(make([]byte, 0, 2+48*len(types)), '[')
	for i, name := range distinctNames(r.names) {
		if i > 0 {
			columns = append(columns, ',')
		}
		columns = append(columns, `{"name":`...)
		start := len(columns)
		columns = pgjson.AppendString(columns, []byte(name))
		keys[i] = columns[start:]
		keyBytes += len(keys[i])
		columns = append(pgjson.AppendString(append(columns, `,"type":`...), []byte(types[i].Name)), '}')
	}

	result := Result{Columns: append(columns, ']'), Truncated: r.skipped > 0}
	rows := append(make([]byte, 0, 2+min(maxBytes, len(r.data)+keyBytes*len(r.ends))), '[')
	err := r.each(func(values [][]byte) bool {
		start := len(rows)
		if result.Returned > 0 {
			rows = append(rows, ',')
		}
		if rows = appendRow(rows, keys, types, values); len(rows)+len("]") > maxBytes {
			rows, result.Truncated = rows[:start], true
			return false
		}
		result.Returned++
		return true
	})
	rows = append(rows, ']')
	result.Rows = rows
	return result, err
}

func appendRow(dst []byte, keys [][]byte, types []*pgjson.Type, values [][]byte) []byte {
	dst = append(dst, '{')
	for i, value := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst = append(append(dst, keys[i]...), ':'); value == nil {
			dst = append(dst, "null"...)
		} else {
			dst = types[i].Append(dst, value)
		}
	}
	return append(dst, '}')
}

// distinctNames gives a repeated name the next suffix that no column has.
func distinctNames(names []string) []string {
	lastSuffix := make(map[string]int, len(names))
	for _, name := range names {
		lastSuffix[name] = 0
	}
	if len(lastSuffix) == len(names) {
		return names
	}
	distinct := make([]string, len(names))
	for i, name := range names {
		distinct[i] = name
		lastSuffix[name]++
		for n := lastSuffix[name]; n > 1; n++ {
			distinct[i] = name + "_" + strconv.Itoa(n)
			if _, taken := lastSuffix[distinct[i]]; !taken {
				lastSuffix[name] = n
				break
			}
		}
	}
	return distinct
}
