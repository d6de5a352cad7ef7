package effectrows

import (
	"encoding/json"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// MarshalJSON gives whole values, in the order of their columns.
func (r Row) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Table     string     `json:"table"`
		Statement int        `json:"statement,omitempty"`
		Cause     tool.Cause `json:"cause"`
		Action    Action     `json:"action"`
		Before    image      `json:"before"`
		After     image      `json:"after"`
		Changed   []string   `json:"changed,omitempty"`
	}{r.Table.Table, r.Table.Statement, r.Table.Cause, r.Action(), image{r.Table.Columns, r.Before}, image{r.Table.Columns, r.After}, r.changedColumns()})
}

// An image is a row before or after. Without values, it is null.
type image struct {
	columns []string
	values  []*string
}

func (i image) MarshalJSON() ([]byte, error) {
	if i.values == nil {
		return []byte("null"), nil
	}
	object := []byte{'{'}
	for n, column := range i.columns {
		if n > 0 {
			object = append(object, ',')
		}
		name, _ := json.Marshal(column) // text always encodes
		value, _ := json.Marshal(i.values[n])
		object = append(append(append(object, name...), ':'), value...)
	}
	return append(object, '}'), nil
}
