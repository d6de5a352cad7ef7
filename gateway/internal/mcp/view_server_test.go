package mcp

import (
	"runtime"
	"testing"
	"weak"

	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

func TestAServerLivesAsLongAsItsView(t *testing.T) {
	var servers viewServers
	newView := func() *catalog.View {
		return &catalog.View{Listed: []*catalog.Entry{{Tool: &tool.Tool{Name: "one"}, ListedSchema: []byte(`{"type":"object"}`)}}}
	}
	serverOf := func(view *catalog.View) weak.Pointer[viewServer] {
		s, err := servers.of(view)
		if err != nil || s.GetTool("one") == nil {
			t.Fatalf("the server lacks the view's tool: %v", err)
		}
		return weak.Make(s)
	}
	view := newView()
	kept, dropped := serverOf(view), serverOf(newView())

	// The cleanup runs on another goroutine, between two collections.
	for collections := 0; dropped.Value() != nil; collections++ {
		if collections == 10_000 {
			t.Fatal("a server outlives its view")
		}
		runtime.GC()
	}
	if serverOf(view) != kept {
		t.Error("a view in use got a second server")
	}
}
