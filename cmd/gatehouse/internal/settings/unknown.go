package settings

import (
	"regexp"
	"slices"
	"strings"
)

// Unknown lists the GATEHOUSE_* names in environ that are no setting. They are
// no error, so that an older release can run with the settings of a newer one.
func Unknown(environ []string) (names []string) {
	known := map[string]bool{}
	_, _ = Read(func(name string) string { // with nothing set, it asks for every name
		known[name] = true
		return ""
	})
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "GATEHOUSE_") && !known[name] && !foreignName.MatchString(name) && !strings.HasPrefix(value, "tcp://") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// foreignName matches what Kubernetes sets for a service, and the tests' own settings.
var foreignName = regexp.MustCompile(`^GATEHOUSE_TEST_|_SERVICE_(HOST|PORT)|_PORT_\d+_(TCP|UDP)`)
