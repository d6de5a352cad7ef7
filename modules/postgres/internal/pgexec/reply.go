package pgexec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// maxSkipped is how much of a read is thrown away to keep its connection.
	maxSkipped = 1 << 20

	maxLeadingBytes = 16 << 20

	// maxDescription fits 65,535 parameters, or 1,664 columns.
	maxDescription = 512 << 10
)

var errEnough = errors.New("the rest of the rows is not needed")

// A reply is the result of one statement, as it came over the wire.
type reply struct {
	index int // of the statement in its exchange

	// Rows past maxRows, if set, or past maxBytes are skipped. Only a reply
	// that is abandonable may end before its tag.
	maxRows, maxBytes int
	abandonable       bool

	// grow, if set, is asked for the memory of each row. Once it is false, the rest are skipped.
	grow func(bytes int) bool

	// visit, if set, gets each row, which is then not kept.
	visit func(values [][]byte)

	leadsWithOwn bool
	leading      []string
	leadingBytes int

	names      []string
	types      []uint32
	paramTypes []uint32
	data       []byte // the bodies of the DataRow messages
	ends       []int  // where each row ends in data
	skipped    int    // bytes
	tag        pgconn.CommandTag
}

func (r *reply) read(in *bufio.Reader, kind byte, size int) error {
	if kind == 'D' && r.leadsWithOwn {
		return r.readLeadingAndRow(in, size)
	} else if kind == 'D' {
		return r.readRow(in, nil, size)
	}
	if size > maxDescription {
		return errProtocol
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(in, body); err != nil {
		return err
	}
	if kind == 't' {
		var params pgproto3.ParameterDescription
		err := params.Decode(body)
		r.paramTypes = params.ParameterOIDs
		return err
	}
	var row pgproto3.RowDescription
	if err := row.Decode(body); err != nil {
		return err
	}
	if r.leadsWithOwn && len(row.Fields) > 0 {
		row.Fields = row.Fields[1:]
	}
	r.names, r.types = make([]string, len(row.Fields)), make([]uint32, len(row.Fields))
	for i, f := range row.Fields {
		r.names[i], r.types[i] = string(f.Name), f.DataTypeOID
	}
	return nil
}

// readLeadingAndRow keeps a row as if it had come without its first value, which is never NULL.
func (r *reply) readLeadingAndRow(in *bufio.Reader, size int) error {
	var head struct {
		Values uint16
		Length int32
	}
	if err := binary.Read(in, binary.BigEndian, &head); err != nil {
		return err
	}
	length := int(head.Length)
	if size -= binary.Size(head) + length; length < 0 || size < 0 {
		return errProtocol
	}
	var err error
	if r.leadingBytes += length; r.leadingBytes > maxLeadingBytes || r.grow != nil && !r.grow(length+valueBytes) {
		_, err = in.Discard(length)
	} else {
		value := make([]byte, length)
		_, err = io.ReadFull(in, value)
		r.leading = append(r.leading, string(value))
	}
	if err != nil || head.Values == 1 {
		return err
	}
	return r.readRow(in, binary.BigEndian.AppendUint16(nil, head.Values-1), size)
}

// readRow takes the start of the row, if that has been read, and the size of the rest.
func (r *reply) readRow(in *bufio.Reader, head []byte, size int) error {
	start, full := len(r.data)+len(head), r.maxRows > 0 && len(r.ends) == r.maxRows
	if full || r.skipped > 0 || start+size > r.maxBytes || !r.hasRoom(size) {
		if r.skipped += size; r.abandonable && r.skipped > maxSkipped {
			return errEnough
		}
		_, err := in.Discard(size)
		return err
	}
	r.data = slices.Grow(append(r.data, head...), size)[:start+size]
	r.ends = append(r.ends, len(r.data))
	if _, err := io.ReadFull(in, r.data[start:]); err != nil || r.visit == nil {
		return err
	}
	err := r.each(func(values [][]byte) bool { r.visit(values); return true })
	r.data, r.ends, r.maxBytes = r.data[:0], r.ends[:0], r.maxBytes-size
	return err
}

// hasRoom counts the names too, as JSON repeats them in each row.
func (r *reply) hasRoom(size int) bool {
	if r.grow == nil {
		return true
	}
	bytes := rowCopies*size + valueBytes*len(r.names)
	if r.visit == nil {
		for _, name := range r.names {
			bytes += len(name)
		}
	}
	return r.grow(bytes)
}

// each passes every row that was kept to visit, until that returns false. A
// NULL is nil. The slice is used again for the next row.
func (r *reply) each(visit func(values [][]byte) bool) error {
	row := pgproto3.DataRow{Values: make([][]byte, 0, len(r.types))} // or it makes room for 32
	start := 0
	for _, end := range r.ends {
		if err := row.Decode(r.data[start:end]); err != nil || len(row.Values) != len(r.types) {
			return errProtocol
		}
		if start = end; !visit(row.Values) {
			break
		}
	}
	return nil
}
