package postgres

import "github.com/gatehouse/gatehouse/modules/postgres/internal/toolbox"

// ToolboxOptions say which of MCP Toolbox's tools to convert, and into what module.
type ToolboxOptions = toolbox.Options

// FromToolbox turns the postgres-sql tools of an MCP Toolbox file into a manifest of saved
// queries. Its notes name what is left out or differs, and count beside an error too.
func FromToolbox(file string, text []byte, options ToolboxOptions) (manifest string, notes []string, err error) {
	return toolbox.Convert(file, text, options)
}
