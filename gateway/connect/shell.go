package connect

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	// The default scope, local, is kept in ~/.claude.json.
	claudeAdd = "claude mcp add"

	// The default scope is the project's .gemini/settings.json.
	geminiAdd = "gemini mcp add --scope user"
)

// addRemote gives a line in which the shell fills in the token, and the client
// saves it. So command must make the client save it outside the project.
func addRemote(command string) func(Options) string {
	return func(o Options) string {
		// --header takes a list, so it comes last.
		return fmt.Sprintf("%s --transport http %s %s --header \"Authorization: Bearer $%s\"\n",
			command, serverName, shellWord(o.URL), tokenVariable)
	}
}

func addStdio(o Options) string {
	lines := []string{claudeAdd}
	for _, v := range o.variables() {
		if v.secret {
			lines = append(lines, fmt.Sprintf(`--env %[1]s="$%[1]s"`, v.name))
		} else {
			lines = append(lines, "--env "+shellWord(v.name+"="+v.value))
		}
	}
	// --env takes a list, so another option must stand between it and the name.
	lines = append(lines, "--transport stdio "+serverName+" -- "+shellWord(o.Binary)+" mcp")
	return strings.Join(lines, " \\\n  ") + "\n"
}

var plainWord = regexp.MustCompile(`^[\w@+=:,./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
