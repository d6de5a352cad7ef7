package business_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema/schematest"
)

const notesManifest = `module = {id = "notes", version = "1.0.0", name = "Notes", description = "Notes."}
group = [{name = "notes.user", description = "Uses notes"}]
[[model]]
name = "note"
description = "A note."
read_group = "notes.user"
write_group = "notes.user"
field = [{name = "title", description = "Its title.", class = "none"}, {name = "body", description = "Its text.", class = "none", kind = "longtext"}]
`

// A lateMemory has no room at a read's first try, and counts the second.
type lateMemory struct {
	tool.Memory
	counted int
}

func (m *lateMemory) Gather(_ context.Context, read func(func(int) bool) error) error {
	asked := 0
	if _ = read(func(int) bool { asked++; return false }); asked != 1 {
		return errors.New("the read did not stop at its first row")
	}
	return read(func(bytes int) bool { m.counted += bytes; return true })
}

func TestReadsCountTheirRowsAndAreWholeAtASecondTry(t *testing.T) {
	eachRigWith(t, func(r *rig) { schematest.Install(r.T, r.store, manifest.File{Name: "notes.toml", Text: notesManifest}) }, func(r *rig) {
		var id string
		for _, title := range []string{"a", "b"} {
			id = r.agent("notes.user").ok("note__create", `{"title":"`+strings.Repeat(title, 1000)+`","body":"`+strings.Repeat(`\u0001`, 1000)+`"}`).at("value.id")
		}
		catalog, err := r.provider.Catalog(r.Context())
		r.must(err)
		calls := map[string]string{
			"note__list": `{}`, "note__get": `{"id":"` + id + `"}`, "note__search": `{"aggregate":{"group_by":[{"field":"title"}],"measures":[{"op":"count"}]}}`,
		}
		caller := tool.Caller{User: "owner", Groups: []string{"notes.user"}}
		for _, offered := range catalog.Tools {
			text, wanted := calls[offered.Name]
			if !wanted {
				continue
			}
			delete(calls, offered.Name)
			call, memory := tool.Call{Caller: caller}, &lateMemory{}
			r.must(json.Unmarshal([]byte(text), &call.Args))
			step, err := offered.Tailor(caller).Prepare(r.Context(), call)
			if r.must(err); step.Denial != nil {
				r.Fatal(step.Denial.Reason)
			}
			whole, err := step.Run(r.Context(), tool.Scope{})
			r.must(err)
			result, err := step.Run(tool.WithMemory(r.Context(), memory), tool.Scope{})
			if err != nil || string(result.JSON) != string(whole.JSON) || memory.counted < len(whole.JSON) {
				r.Errorf("%s: %v; %d bytes of %d, counted as %d", offered.Name, err, len(result.JSON), len(whole.JSON), memory.counted)
			}
		}
		if len(calls) > 0 {
			r.Errorf("not offered: %v", calls)
		}
	})
}
