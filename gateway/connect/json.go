package connect

import (
	"encoding/json"
	"strings"
)

// A jsonFormat is one client's dialect of the usual JSON file.
type jsonFormat struct {
	// secret spells the stand-in for a variable's value.
	secret func(name string) string

	// typedStdio and typedRemote add the field "type".
	typedStdio, typedRemote bool

	// serverURL puts the address in "serverUrl", in place of "url".
	serverURL bool

	// prompts gives VS Code's layout, which declares an input for each secret.
	prompts bool
}

func fromEnv(name string) string     { return "${env:" + name + "}" }
func fromDollar(name string) string  { return "$" + name }
func fromPrompt(name string) string  { return "${input:" + promptID(name) + "}" }
func placeholder(name string) string { return "<" + name + ">" }

func promptID(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

type jsonFile struct {
	Inputs     []jsonInput           `json:"inputs,omitempty"`
	Servers    map[string]jsonServer `json:"servers,omitempty"`
	MCPServers map[string]jsonServer `json:"mcpServers,omitempty"`
}

type jsonInput struct {
	Type        string `json:"type"`
	ID          string `json:"id"`
	Description string `json:"description"`
	Password    bool   `json:"password"`
}

type jsonServer struct {
	Type      string            `json:"type,omitempty"`
	URL       string            `json:"url,omitempty"`
	ServerURL string            `json:"serverUrl,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	Command   string            `json:"command,omitempty"`
	Args      []string          `json:"args,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
}

func (f jsonFormat) remote(o Options) string {
	server := jsonServer{URL: o.URL, Headers: map[string]string{"Authorization": "Bearer " + f.secret(tokenVariable)}}
	if f.serverURL {
		server.URL, server.ServerURL = "", o.URL
	}
	if f.typedRemote {
		server.Type = "http"
	}
	return f.file(server, []string{tokenVariable})
}

func (f jsonFormat) stdio(o Options) string {
	server := jsonServer{Command: o.Binary, Args: []string{"mcp"}, Env: map[string]string{}}
	if f.typedStdio {
		server.Type = "stdio"
	}
	var secrets []string
	for _, v := range o.variables() {
		if v.secret {
			v.value = f.secret(v.name)
			secrets = append(secrets, v.name)
		}
		server.Env[v.name] = v.value
	}
	return f.file(server, secrets)
}

func (f jsonFormat) file(server jsonServer, secrets []string) string {
	servers := map[string]jsonServer{serverName: server}
	if !f.prompts {
		return encode(jsonFile{MCPServers: servers})
	}
	file := jsonFile{Servers: servers}
	for _, name := range secrets {
		file.Inputs = append(file.Inputs, jsonInput{Type: "promptString", ID: promptID(name), Description: name, Password: true})
	}
	return encode(file)
}

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // strings always encode
	return text.String()
}
