package mcp

// A ServerCard describes the endpoint to a scanner. The format is a draft
// (SEP-2127); the fields after Remotes come from the draft before it.
type ServerCard struct {
	Comment     string       `json:"$comment"`
	Name        string       `json:"name"`
	Title       string       `json:"title"`
	Description string       `json:"description"`
	Version     string       `json:"version"`
	Remotes     []cardRemote `json:"remotes"`

	ServerInfo client `json:"serverInfo"`
	Transport  struct {
		Type     string `json:"type"`
		Endpoint string `json:"endpoint"`
	} `json:"transport"`
	Endpoint     string `json:"endpoint"`
	Capabilities struct {
		Tools struct {
			ListChanged bool `json:"listChanged"`
		} `json:"tools"`
	} `json:"capabilities"`
}

type cardRemote struct {
	Type     string       `json:"type"`
	URL      string       `json:"url"`
	Versions []string     `json:"supportedProtocolVersions"`
	Headers  []cardHeader `json:"headers"`
}

type cardHeader struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	IsRequired  bool   `json:"isRequired"`
	IsSecret    bool   `json:"isSecret"`
}

// Transport names the HTTP transport in discovery documents.
const Transport = "streamable-http"

// Card describes the server at base.
func (s *Server) Card(base string) ServerCard {
	card := ServerCard{
		Comment:     "The MCP server card is a draft (SEP-2127), so this shape may change.",
		Name:        "io.github.gatehouse/" + serverName,
		Title:       "Gatehouse",
		Description: "Checked and audited access to this team's data.",
		Version:     s.Version,
		Remotes: []cardRemote{{Type: Transport, URL: base + "/mcp", Versions: Versions(), Headers: []cardHeader{{
			Name: "Authorization", Description: "Bearer, and an agent token or an OAuth access token.", IsRequired: true, IsSecret: true,
		}}}},
		ServerInfo: client{Name: serverName, Version: s.Version},
		Endpoint:   base + "/mcp",
	}
	card.Transport.Type, card.Transport.Endpoint = Transport, card.Endpoint
	return card
}

// An AICatalog lists what a host offers to agents.
type AICatalog struct {
	SpecVersion string           `json:"specVersion"`
	Entries     []aiCatalogEntry `json:"entries"`
}

type aiCatalogEntry struct {
	Identifier  string `json:"identifier"`
	DisplayName string `json:"displayName"`
	Type        string `json:"type"`
	URL         string `json:"url"`
}

// Catalog points to the card of the server at base.
func Catalog(base string) AICatalog {
	return AICatalog{SpecVersion: "1.0", Entries: []aiCatalogEntry{{
		Identifier: "urn:air:gatehouse:mcp:gatehouse", DisplayName: "Gatehouse",
		Type: "application/mcp-server-card+json", URL: base + "/.well-known/mcp/server-card.json",
	}}}
}
