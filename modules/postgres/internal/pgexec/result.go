package pgexec

import (
	"slices"
	"strconv"
	"sync"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgjson"
)

// A Result is what a statement returned, within its caps.
type Result struct {
	// Columns is a JSON array of {name, type}, and Rows one of objects or of arrays.
	Columns, Rows []byte

	// Returned counts Rows. Affected is Postgres's own count for a write,
	// whatever was cut.
	Returned, Affected int64

	Truncated bool

	// Hidden has what Statement.Unseal took out of Rows.
	Hidden []Hidden

	// Leading has the first column of a Statement that LeadsWithOwn, up to maxLeadingBytes.
	Leading []string

	// room is what Rows is in, and spares where Release puts it.
	room   *[]byte
	spares *sync.Pool
}

// maxSpareRoom is the most room for rows that is worth keeping.
const maxSpareRoom = 1 << 20

// Release lets a later read write over Rows. It is optional.
func (r *Result) Release() {
	if r.spares != nil && cap(r.Rows) <= maxSpareRoom {
		*r.room = r.Rows
		r.spares.Put(r.room)
	}
	r.Rows, r.room, r.spares = nil, nil, nil
}

// Hidden is a value that Result.Rows has only a stand-in for, from Start to End.
type Hidden struct {
	Start, End    int
	Value, Column string
}

// encodeResult takes the room for the rows from spares, unless that is nil.
func encodeResult(r *reply, types []*pgjson.Type, st Statement, spares *sync.Pool) (Result, error) {
	e := rowEncoder{names: r.names, types: types, keys: make([][]byte, len(types)), asArrays: st.AsArrays, unseal: st.Unseal}
	columns, keyBytes := append(make([]byte, 0, 2+48*len(types)), '['), 0
	for i, name := range distinctNames(r.names) {
		if i > 0 {
			columns = append(columns, ',')
		}
		columns = append(columns, `{"name":`...)
		start := len(columns)
		columns = pgjson.AppendString(columns, []byte(name))
		e.keys[i] = columns[start:]
		keyBytes += len(e.keys[i])
		columns = append(pgjson.AppendString(append(columns, `,"type":`...), []byte(types[i].Name)), '}')
	}

	result := Result{Columns: append(columns, ']'), Truncated: r.skipped > 0}
	var rows []byte
	if spares != nil {
		result.room, result.spares = spares.Get().(*[]byte), spares
		rows = (*result.room)[:0]
	}
	rows = append(slices.Grow(rows, 2+min(st.MaxBytes, len(r.data)+keyBytes*len(r.ends))), '[')
	err := r.each(func(values [][]byte) bool {
		start := len(rows)
		if result.Returned > 0 {
			rows = append(rows, ',')
		}
		if rows = e.appendRow(rows, values); len(rows)+len("]") > st.MaxBytes {
			rows, result.Truncated = rows[:start], true
			return false
		}
		result.Returned, result.Hidden = result.Returned+1, e.hidden
		return true
	})
	rows = append(rows, ']')
	result.Rows = rows
	return result, err
}

type rowEncoder struct {
	names    []string
	types    []*pgjson.Type
	keys     [][]byte
	asArrays bool
	unseal   Unsealer
	hidden   []Hidden
}

func (e *rowEncoder) appendRow(dst []byte, values [][]byte) []byte {
	brackets := "{}"
	if e.asArrays {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for i, value := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		if !e.asArrays {
			dst = append(append(dst, e.keys[i]...), ':')
		}
		dst = e.appendValue(dst, i, value)
	}
	return append(dst, brackets[1])
}

func (e *rowEncoder) appendValue(dst []byte, column int, value []byte) []byte {
	if value == nil {
		return append(dst, "null"...)
	} else if e.unseal == nil {
		return e.types[column].Append(dst, value)
	}
	shown, hidden := e.unseal(value)
	if shown == nil {
		return e.types[column].Append(dst, value)
	}
	start := len(dst)
	if dst = pgjson.AppendString(dst, shown); hidden != nil {
		e.hidden = append(e.hidden, Hidden{Start: start, End: len(dst), Value: *hidden, Column: e.names[column]})
	}
	return dst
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
