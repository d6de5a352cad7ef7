package blocks

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const same = "the same"

// cases have a block, and what is passed on of it.
var cases = [][2]string{
	{`{"type":"image","annotations":{"audience":["user"],"priority":0.5,"lastModified":"2026-01-02T03:04:05Z"},"_meta":{"a":1},"data":"AAEC","mimeType":"image/png"}`, same},
	{`{"type":"audio","data":"","mimeType":"audio/wav"}`, same},
	{`{"type":"resource","resource":{"uri":"demo://text/1","mimeType":"text/plain","text":"<b>"}}`, same},
	{`{"type":"resource","resource":{"uri":"file:///a b","text":""}}`, same},
	{`{"type":"resource","resource":{"uri":"urn:a","blob":"AA=="}}`, same},
	{`{"type":"resource_link","uri":"https://a.test:8443/b","name":"b","title":"B","description":"","size":3,"icons":[{"src":"data:,","sizes":["any"],"theme":"dark"}]}`, same},

	{`{"type":"image","data":"AAEC","mimeType":"a","annotations":{"audience":["all"],"priority":2,"lastModified":"today"},"_meta":[],"size":"big"}`,
		`{"type":"image","annotations":{},"data":"AAEC","mimeType":"a"}`},
	{`{"type":"resource_link","uri":"a:b","name":"b","title":null,"size":1.5,"icons":[{"src":"b"}],"annotations":null}`, `{"type":"resource_link","uri":"a:b","name":"b"}`},
	{`{"type":"resource","resource":{"uri":"a:b","text":"c","blob":null,"mimeType":7}}`, `{"type":"resource","resource":{"uri":"a:b","text":"c"}}`},

	{`null`, ""},
	{`"image"`, ""},
	{`{"type":"video","data":"AAEC","mimeType":"a"}`, ""},
	{`{"type":"tool_use","id":"a","name":"b","input":{}}`, ""},
	{`{"Type":"image","data":"AAEC","mimeType":"a"}`, ""},
	{`{"type":"image","data":"AAEC"}`, ""},
	{`{"type":"image","data":null,"mimeType":"a"}`, ""},
	{`{"type":"image","data":"AA NAME_1","mimeType":"a"}`, ""},
	{`{"type":"image","data":"AAEC","data":"AAEC","mimeType":"a"}`, ""},
	{"{\"type\":\"image\",\"data\":\"AAEC\",\"mimeType\":\"\xff\"}", ""},
	{`{"type":"resource"}`, ""},
	{`{"type":"resource","resource":{"uri":"a:b"}}`, ""},
	{`{"type":"resource","resource":{"uri":"notes.txt","text":""}}`, ""},
	{`{"type":"resource_link","uri":"a:b"}`, ""},
	{`{"type":"resource_link","uri":"https://","name":"b"}`, ""},
	{`{"type":"resource_link","uri":"https://a.test:99999","name":"b"}`, ""},
	{`{"type":"resource_link","uri":"https://[personal]/","name":"b"}`, ""},
}

func TestOnlyWhatAClientTakesIsPassedOn(t *testing.T) {
	t.Parallel()
	const last = `{"type":"audio","data":"AA==","mimeType":"a"}`
	for _, c := range cases {
		block, want := c[0], c[1]
		if want == same {
			want = block
		}
		found, err := Find([]byte(`{"a/b":{"c":[{"type":"text","text":"a"},`+block+`,`+last+`]}}`), "/a~1b/c")
		var got string
		for _, b := range found {
			got += string(b.JSON)
			if err := new(mcp.CallToolResult).UnmarshalJSON([]byte(`{"content":[` + string(b.JSON) + `]}`)); err != nil {
				t.Errorf("the official client refuses %s: %v", b.JSON, err)
			}
		}
		if got != want+last || (err != nil) != (want == "") {
			t.Errorf("%s gives %s, %v; want %s", block, got, err, want+last)
		}
	}
}

func TestAPointerToNoListFindsNothing(t *testing.T) {
	t.Parallel()
	for _, pointer := range []string{"/b", "/a", "/a/b/c", "a"} {
		if found, err := Find([]byte(`{"a":{"b":1}}`), pointer); found != nil || err == nil {
			t.Errorf("%s gives %v, %v", pointer, found, err)
		}
	}
}
