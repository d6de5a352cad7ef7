package screen

import (
	"encoding/json"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// Closed lets only counts through. why is a clause.
func Closed(why string) Screen { return Screen{closed(why)} }

type closed string

func (c closed) sentence() string { return "The rows are withheld, as " + string(c) + "." }

func (c closed) Effect(e tool.Effect) tool.Effect {
	e.Withheld, e.Changes, e.Sample, e.SampleSums, e.Tables = c.sentence(), nil, nil, nil, slices.Clone(e.Tables)
	for i := range e.Tables {
		e.Tables[i].Columns, e.Tables[i].Key = nil, nil
	}
	return e
}

func (c closed) Problem(tool.Problem) tool.Problem {
	return tool.Problem{Message: "rows that are withheld, as " + string(c)}
}

func (c closed) Result(json.RawMessage) json.RawMessage {
	note, _ := json.Marshal(map[string]string{"note": "The write ran. " + c.sentence()}) // text always encodes
	return note
}
