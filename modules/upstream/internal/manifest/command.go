package manifest

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

	// secretVariable goes by the last word, as MAX_TOKENS and KEY_FILE are no secrets.
	secretVariable = regexp.MustCompile(`(?i)(authorization|cookie|key|token|secret|password)$`)

	// inherited are the variables that every program gets, so they are no secrets.
	inherited = []string{"PATH", "HOME"}
)

// checkCommand quotes no argument and no value, as either may be a secret by mistake.
func (c *Checker) checkCommand() {
	if c.Upstream.Command != nil {
		c.checkArguments(c.Upstream.Command)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Upstream.Env)) {
		at, value := "upstream.env."+name, c.Upstream.Env[name]
		switch {
		case !variableName.MatchString(name):
			c.Add(at, "%q is no name for a variable; use letters, digits and underscores, as in API_KEY = \"${NAME}\"", name)
		case strings.ContainsRune(value, 0):
			c.Add(at, "the variable %s holds a NUL, which no program can be given", name)
		case strings.Contains(reference.ReplaceAllString(value, ""), "${"):
			c.Add(at, "the variable %s has a `${` that is not of the form ${NAME}", name)
		case secretVariable.MatchString(name) && !reference.MatchString(value):
			c.Add(at, "a manifest is stored as it is, so take the value of %s from the environment, with ${NAME}", name)
		}
		c.refuseOwnVariables(at, "`env`", value)
	}
}

func (c *Checker) checkArguments(command []string) {
	const at = "upstream.command"
	has := func(text string) bool {
		return slices.ContainsFunc(command, func(argument string) bool { return strings.Contains(argument, text) })
	}
	switch {
	case len(command) == 0 || command[0] == "":
		c.Add(at, "`command` needs a program, and then its arguments, as in [\"npx\", \"some-server\"]")
	case has("\x00"):
		c.Add(at, "`command` holds a NUL, which no program can be given")
	case has("${"):
		c.Add(at, "`command` is stored, and is run with no shell, so it takes no ${NAME}; put secrets in `env`")
	case path.IsAbs(command[0]):
	case strings.ContainsAny(command[0], " \t\n"):
		c.Add(at, "`command` is run with no shell, so give each argument by itself, as in [\"npx\", \"some-server\"]")
	case strings.Contains(command[0], "/"):
		c.Add(at, "the program has a relative path, which would depend on where each gateway process runs; write the whole path, or a name on PATH")
	}
}

// Environment is all that the command gets, as NAME=value: PATH, HOME and the
// manifest's env, which may replace those two. secrets are the values that env took from getenv.
func (m *Manifest) Environment(getenv func(string) string) (env, secrets []string, err error) {
	c, values := m.Checker(), map[string]string{}
	for _, name := range inherited {
		if value := getenv(name); value != "" {
			values[name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Upstream.Env)) {
		values[name] = reference.ReplaceAllStringFunc(m.Upstream.Env[name], func(variable string) string {
			source := strings.Trim(variable, "${}")
			value := getenv(source)
			if trimmed := strings.TrimSpace(value); trimmed == "" {
				c.Add("upstream.env."+name, "the variable %s uses %s, which is not set", name, variable)
			} else if !slices.Contains(inherited, source) {
				secrets = append(secrets, trimmed)
			}
			return value
		})
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env, secrets, c.Err()
}
