package mcp

import (
	"encoding/json"
	"fmt"
	"runtime"
	"sync"
	"weak"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const toolsPerPage = 200

// A viewServer is mcp-go with the tools and instructions of one catalog view.
// It must not refer to the view, or neither would ever be collected.
type viewServer struct {
	*server.MCPServer

	// definitions has each tool as mcp-go encodes it, by name.
	definitions map[string][]byte

	// definitions20250326 is for that revision, whose only title is in the annotations.
	definitions20250326 map[string][]byte
}

// viewServers keeps a server for as long as its view is in use.
type viewServers struct {
	version string
	handler server.ToolHandlerFunc

	byView sync.Map // weak.Pointer[catalog.View] → func() (*viewServer, error)
}

// of builds a view's server on first use, without holding up other views.
func (v *viewServers) of(view *catalog.View) (*viewServer, error) {
	key := weak.Make(view)
	build, ok := v.byView.Load(key)
	if !ok {
		build, ok = v.byView.LoadOrStore(key, sync.OnceValues(func() (*viewServer, error) { return v.build(key.Value()) }))
		if !ok {
			runtime.AddCleanup(view, v.byView.Delete, any(key))
		}
	}
	defer runtime.KeepAlive(view)
	return build.(func() (*viewServer, error))()
}

func (v *viewServers) build(view *catalog.View) (*viewServer, error) {
	s := &viewServer{definitions: map[string][]byte{}, definitions20250326: map[string][]byte{}}
	s.MCPServer = server.NewMCPServer(serverName, v.version,
		server.WithTitle("Gatehouse"),
		server.WithInstructions(view.Instructions),
		server.WithToolCapabilities(false),
		server.WithPaginationLimit(toolsPerPage),
	)
	for _, entry := range view.Listed {
		t := libraryTool(entry)
		definition, err := json.Marshal(t)
		if err != nil {
			return nil, fmt.Errorf("encode the tool %s: %w", t.Name, err)
		}
		s.definitions[t.Name], s.definitions20250326[t.Name] = definition, definition
		if t.Annotations.Title == "" {
			older := t
			older.Title, older.Annotations.Title = "", t.Title
			if s.definitions20250326[t.Name], err = json.Marshal(older); err != nil {
				return nil, fmt.Errorf("encode the tool %s: %w", t.Name, err)
			}
		}
		if mcp.ValidateParamHeaderAnnotations(&t) != nil {
			// AddTool panics on a bad x-mcp-header. The catalog has left those out, but mcp-go
			// reads the name in any letter case. Clients still get the whole schema, from the definition.
			t.RawInputSchema = json.RawMessage(`{"type":"object"}`)
		}
		s.AddTool(t, v.handler)
	}
	return s, nil
}

func libraryTool(e *catalog.Entry) mcp.Tool {
	reads := e.Access.Kind == tool.Read
	t := mcp.Tool{
		Name: e.Name, Title: e.Title, Description: e.Description, RawInputSchema: e.ListedSchema,
		Annotations: mcp.ToolAnnotation{
			Title:           e.Title,
			ReadOnlyHint:    new(reads),
			DestructiveHint: new(e.Access.Kind == tool.Destructive),
			IdempotentHint:  new(reads),
			OpenWorldHint:   new(e.OpenWorld),
		},
	}
	if e.ListedInput != nil {
		// A tool that is listed in short has its title once. It keeps the hints by which
		// clients decide whether to ask a person, even where they are MCP's defaults.
		// idempotentHint means nothing for a read, and is the default for a write.
		t.Annotations.Title, t.Annotations.IdempotentHint = "", nil
	}
	return t
}
