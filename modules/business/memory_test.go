package business_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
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

func TestAWriteOfManyRecordsIsBoundedInBytes(t *testing.T) {
	eachRigWith(t, func(r *rig) { schematest.Install(r.T, r.store, manifest.File{Name: "notes.toml", Text: notesManifest}) }, func(r *rig) {
		const tooLarge = "MiB of records, with their lines and those that they refer to: take fewer at a time"
		a, p := r.agent("notes.user"), r.person()
		ids := a.createMany("note", 120, func(i int) string { return fmt.Sprintf(`{"title":"n%d"}`, i) })
		written := p.ok("note__update", withIDs(ids, `,"body":"Short"`))
		var rows []string
		for i := range ids {
			rows = append(rows, fmt.Sprintf(`{"title":"n%d","body":"New"}`, i))
		}
		body := `,"body":"` + strings.Repeat("<", 50_000) + `"` // 300 kB in the history
		a.refusedWith("note__update", withIDs(ids, body), tooLarge)
		r.want(a.ok("note__get", withID(ids[0], "")), "value.version=2")

		_, err := r.store.Exec(r.Context(), `UPDATE m_note SET body = $1`, strings.Repeat("<", 50_000))
		r.must(err)
		a.refusedWith("note__update", withIDs(ids, `,"title":"New"`), tooLarge)
		a.refusedWith("note__delete", withIDs(ids, ""), tooLarge)
		a.refusedWith("note__bulk_create", `{"match_on":"title","on_match":"update","rows":[`+strings.Join(rows, ",")+`]}`, tooLarge)
		p.wontUndo(written, "they have grown by more than")
		p.undone(p.ok("note__update", withIDs(ids[:3], `,"title":"New"`)))
	})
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
