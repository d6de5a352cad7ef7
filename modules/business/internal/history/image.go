package history

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
)

// An image is a record.Change as it is stored. An entry has that of the record,
// and then those of its lines.
type image struct {
	ID        string `json:"id"`
	CreatedAt string `json:"created"`

	// The versions are 0 where the record does not exist.
	From int64 `json:"from,omitempty"`
	To   int64 `json:"to,omitempty"`

	// Before has the values that are not empty, and After those that differ from
	// them. Both go by Field.Serial, so they outlast a rename.
	Before map[int]string `json:"before,omitempty"`
	After  map[int]string `json:"after,omitempty"`

	LinesBefore []string `json:"lines_before,omitempty"`
	LinesAfter  []string `json:"lines_after,omitempty"`

	WasFrozen bool  `json:"was_frozen,omitempty"`
	IsFrozen  bool  `json:"is_frozen,omitempty"`
	Stage     int64 `json:"stage,omitempty"`

	// Parent is the Serial of the ref from the record's lines, which tells their model.
	Parent int `json:"parent,omitempty"`
}

func encode(owner record.Change, lines []record.Change) []byte {
	images := []image{imageOf(owner)}
	for _, line := range lines {
		images = append(images, imageOf(line))
	}
	encoded, _ := json.Marshal(images) // it always encodes
	return encoded
}

func imageOf(c record.Change) image {
	im := image{
		ID: c.ID(), CreatedAt: c.Latest()[model.CreatedAt].(string), Before: map[int]string{}, After: map[int]string{},
		LinesBefore: idsOf(c.LinesBefore), LinesAfter: idsOf(c.LinesAfter), WasFrozen: c.WasFrozen, IsFrozen: c.IsFrozen, Stage: c.Stage,
	}
	im.From, _ = c.Before[model.Version].(int64)
	im.To, _ = c.After[model.Version].(int64)
	if c.Model.Lines != nil {
		im.Parent = c.Model.Lines.Parent.Serial
	}
	for _, f := range c.Model.Stored() {
		before, after := c.Before[f.Name], c.After[f.Name]
		if before != nil {
			im.Before[f.Serial] = f.Encode(before)
		}
		if c.After != nil && after != before {
			im.After[f.Serial] = f.Encode(after)
		}
	}
	return im
}

func idsOf(records []model.Record) (ids []string) {
	for _, r := range records {
		ids = append(ids, r[model.ID].(string))
	}
	return ids
}

// decode gives what the images say of today's fields. layout is the Serial of the
// Set that made them.
func decode(plain []byte, m *model.Model, layout int) ([]record.Change, error) {
	var images []image
	if err := json.Unmarshal(plain, &images); err != nil {
		return nil, err
	}
	changes := []record.Change{images[0].change(m, layout)}
	if m.Lines == nil || m.Lines.Parent.Serial != images[0].Parent { // the lines that it had were dropped
		return changes, nil
	}
	changes[0].LinesBefore, changes[0].LinesAfter = withIDs(images[0].LinesBefore), withIDs(images[0].LinesAfter)
	for _, line := range images[1:] {
		changes = append(changes, line.change(m.Lines, layout))
	}
	return changes, nil
}

func withIDs(ids []string) (records []model.Record) {
	for _, id := range ids {
		records = append(records, model.Record{model.ID: id})
	}
	return records
}

func (im image) change(m *model.Model, layout int) record.Change {
	fields := slices.DeleteFunc(m.Stored(), func(f *model.Field) bool { return f.Serial > layout })
	at := func(version int64, values map[int]string) model.Record {
		if version == 0 {
			return nil
		}
		r := model.Record{model.ID: im.ID, model.CreatedAt: im.CreatedAt, model.Version: version}
		for _, f := range fields {
			r[f.Name] = f.Decode(values[f.Serial])
		}
		return r
	}
	after := map[int]string{}
	maps.Copy(after, im.Before)
	maps.Copy(after, im.After)
	return record.Change{Model: m, Before: at(im.From, im.Before), After: at(im.To, after), WasFrozen: im.WasFrozen, IsFrozen: im.IsFrozen, Stage: im.Stage}
}
