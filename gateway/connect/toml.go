package connect

import (
	"fmt"
	"strings"
)

func codexRemote(o Options) string {
	return fmt.Sprintf("[mcp_servers.%s]\nurl = %s\nbearer_token_env_var = %s\n",
		serverName, tomlString(o.URL), tomlString(tokenVariable))
}

func codexStdio(o Options) string {
	var secrets, settings []string
	for _, v := range o.variables() {
		if v.secret {
			secrets = append(secrets, tomlString(v.name))
		} else {
			settings = append(settings, v.name+" = "+tomlString(v.value))
		}
	}
	return fmt.Sprintf("[mcp_servers.%[1]s]\ncommand = %[2]s\nargs = [\"mcp\"]\nenv_vars = [%[3]s]\n\n[mcp_servers.%[1]s.env]\n%[4]s\n",
		serverName, tomlString(o.Binary), strings.Join(secrets, ", "), strings.Join(settings, "\n"))
}

// tomlString relies on TOML knowing every escape that encoding/json writes. It
// differs only in forbidding a bare DEL.
func tomlString(text string) string {
	return strings.ReplaceAll(strings.TrimSuffix(encode(text), "\n"), "\x7f", `\u007f`)
}
