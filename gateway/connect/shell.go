package connect

import (
	"fmt"
	"regexp"
	"strings"
)

func addRemote(program string) func(Options) string {
	return func(o Options) string {
		// --header takes a list, so it comes last.
		return fmt.Sprintf("%s mcp add --transport http %s %s --header \"Authorization: Bearer $%s\"\n",
			program, serverName, shellWord(o.URL), tokenVariable)
	}
}

func addStdio(o Options) string {
	lines := []string{"claude mcp add"}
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
