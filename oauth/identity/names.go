package identity

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	adminGroup = "platform.admin"
	maxGroups  = 200
	maxLabel   = 100
)

var (
	// A name takes the signs of an email address, but for the slash, which proxies
	// don't keep in a path, and the backtick, which quotes code in our messages.
	// It can't start like a flag or a formula, and is ASCII so that none looks
	// like another.
	userName = regexp.MustCompile(`^[a-z0-9_][a-z0-9._@+'!#$%&*=?^{|}~-]{0,127}$`)

	groupName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,62}(\.[A-Za-z0-9_-]{1,63}){1,2}$`)
)

// canonical makes user names equal whatever their case, so that no account can
// pose as another.
func canonical(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// cleanGroups returns the names sorted and without repeats. A group need not
// exist yet, as its module may be installed later.
func cleanGroups(groups []string) ([]string, error) {
	clean := []string{}
	for _, g := range groups {
		if g = strings.TrimSpace(g); g == "" {
			continue
		}
		if !groupName.MatchString(g) {
			return nil, refuse("%.80q is not a group: a group is named module.role, such as sql.read", g)
		}
		clean = append(clean, g)
	}
	slices.Sort(clean)
	if clean = slices.Compact(clean); len(clean) > maxGroups {
		return nil, refuse("%d groups are too many: the limit is %d", len(clean), maxGroups)
	}
	return clean, nil
}

func checkLabel(label string) error {
	if !utf8.ValidString(label) || utf8.RuneCountInString(label) > maxLabel || strings.ContainsFunc(label, unicode.IsControl) {
		return refuse("a label is one line of at most %d characters", maxLabel)
	}
	return nil
}
