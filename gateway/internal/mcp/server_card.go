package mcp

// A ServerCard describes the endpoint to a scanner. The format is a draft
// (SEP-2127); the fields after Remotes come from the draft before it.
type ServerCard struct {
	Comment     string             `json:"$comment"`
	Name        string             `json:"name"`
	Title       string             `json:"title"`
	Description string             `json:"description"`
	Version     string             `json:"version"`
	Remotes     []serverCardRemote `json:"remotes"`

	ServerInfo implementation `json:"serverInfo"`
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

type serverCardRemote struct {
	Type     string             `json:"type"`
	URL      string             `json:"url"`
	Versions []string           `json:"supportedProtocolVersions"`
	Headers  []serverCardHeader `json:"headers"`
}

type serverCardHeader struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	IsRequired  bool   `json:"isRequired"`
	IsSecret    bool   `json:"isSecret"`
}

// Transport names the HTTP transport in discovery documents.
const Transport = "streamable-http"

// ServerCard describes the server at base.
func (s *Server) ServerCard(base string) ServerCard {
	card := ServerCard{
		Comment:     "The MCP server card is a draft (SEP-2127), so this shape may change.",
		Name:        "io.github.gatehouse/" + serverName,
		Title:       "Gatehouse",
		Description: "Checked and audited access to this team's data.",
		Version:     s.Version,
		Remotes: []serverCardRemote{{Type: Transport, URL: base + "/mcp", Versions: Versions(), Headers: []serverCardHeader{{
			Name: "Authorization", Description: "Bearer, and an agent token or an OAuth access token.", IsRequired: true, IsSecret: true,
		}}}},
		ServerInfo: implementation{Name: serverName, Version: s.Version},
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

// NewAICatalog points to the server card of the gateway at base.
func NewAICatalog(base string) AICatalog {
	return AICatalog{SpecVersion: "1.0", Entries: []aiCatalogEntry{{
		Identifier: "urn:air:gatehouse:mcp:gatehouse", DisplayName: "Gatehouse",
		Type: "application/mcp-server-card+json", URL: base + "/.well-known/mcp/server-card.json",
	}}}
}
