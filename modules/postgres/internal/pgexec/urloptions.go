package pgexec

import (
	"regexp"
	"strings"
)

var (
	// optionWord is an argument in `options`, where a backslash escapes anything.
	optionWord = regexp.MustCompile(`(?s)(?:\\.?|[^[:space:]\\])+`)
	escaped    = regexp.MustCompile(`(?s)\\(.?)`)

	// pathOption is -c or --, perhaps after switches that take no argument.
	pathOption = regexp.MustCompile(`(?s)^-([bEeFijlnOPsT]*)[c-](?i:search[_-]path)=(.*)$`)
	bareC      = regexp.MustCompile(`^-[bEeFijlnOPsT]*c$`)
)

// cutSearchPath takes search_path out of the startup parameter `options`, which
// is a command line for the backend. As there, the last one counts.
func cutSearchPath(options string) (rest, path string) {
	var kept []string
	words := optionWord.FindAllString(options, -1)
	for len(words) > 0 {
		option := words[:1]
		if bareC.MatchString(words[0]) && len(words) > 1 {
			option = words[:2]
		}
		words = words[len(option):]
		found := pathOption.FindStringSubmatch(escaped.ReplaceAllString(strings.Join(option, ""), "$1"))
		if found == nil {
			kept = append(kept, option...)
			continue
		}
		path = found[2]
		if switches := found[1]; switches != "" {
			kept = append(kept, "-"+switches)
		}
	}
	return strings.Join(kept, " "), path
}
