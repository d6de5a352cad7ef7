package settings

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/oauth/oidc"
)

var (
	schemeName = regexp.MustCompile(`^[a-z][a-z0-9+.-]*$`)
	groupName  = regexp.MustCompile(`^[a-z][a-z0-9_]{0,62}(\.[A-Za-z0-9_-]{1,63}){1,2}$`)
)

func (r *reader) oidc() *oidc.Config {
	const prefix = "GATEHOUSE_OIDC_"
	config := oidc.Config{
		Issuer:       parseOne(r, issuer, prefix+"ISSUER"),
		ClientID:     r.text(prefix + "CLIENT_ID"),
		ClientSecret: r.text(prefix + "CLIENT_SECRET"),
		Name:         r.text(prefix + "NAME"),
		Scopes:       parseList(r, func(scope string) (string, error) { return scope, nil }, prefix+"SCOPES"),
		UserClaim:    r.text(prefix + "USER_CLAIM"),
		GroupsClaim:  r.text(prefix + "GROUPS_CLAIM"),
		GroupMap:     parseOne(r, groupMap, prefix+"GROUP_MAP"),

		TrustSilentSignOn: parseOne(r, onOffOrUnset, prefix+"TRUST_SILENT_SIGN_ON"),
	}
	if reflect.ValueOf(config).IsZero() {
		return nil
	}
	needed := []string{"ISSUER", "CLIENT_ID", "CLIENT_SECRET"}
	if config.GroupsClaim != "" {
		needed = append(needed, "GROUP_MAP")
	}
	for _, name := range needed {
		if r.text(prefix+name) == "" {
			r.errs = append(r.errs, fmt.Errorf("%s is missing: the other %s settings need it", prefix+name, prefix+"*"))
		}
	}
	return &config
}

// issuer keeps the spelling, as the provider's own must match it exactly.
func issuer(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") || strings.Contains(u.Path, "/.well-known/") {
		return "", errors.New("write the provider's issuer address, such as https://id.example.com, without /.well-known/…")
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	if loopback := u.Hostname() == "localhost" || addr.IsLoopback(); u.Scheme != "https" && (u.Scheme != "http" || !loopback) {
		return "", errors.New("it must start with https://, unless the provider is on loopback")
	}
	return text, nil
}

// groupMap reads "value=group,group;value=group". It cuts at the last equals
// sign, as a value may be a directory name such as cn=eng,dc=example.
func groupMap(text string) (map[string][]string, error) {
	const example = "engineers=sql.read,sql.write;admins=platform.admin"
	groups := map[string][]string{}
	for entry := range strings.SplitSeq(strings.TrimSuffix(text, ";"), ";") {
		at := strings.LastIndex(entry, "=")
		value := strings.TrimSpace(entry[:max(at, 0)])
		if value == "" {
			return nil, fmt.Errorf("%q is not value=groups: write it like %s", entry, example)
		}
		for group := range strings.SplitSeq(entry[at+1:], ",") {
			if group = strings.TrimSpace(group); !groupName.MatchString(group) {
				return nil, fmt.Errorf("%q is not a group: write it like %s", group, example)
			}
			groups[value] = append(groups[value], group)
		}
	}
	return groups, nil
}

// appScheme refuses the schemes that a browser runs, reads or fetches by itself.
func appScheme(text string) (string, error) {
	scheme := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(text), "//"), ":")
	if !schemeName.MatchString(scheme) {
		return "", fmt.Errorf("%q is not a scheme, such as cursor", text)
	}
	if slices.Contains([]string{
		"about", "blob", "chrome", "content", "data", "file", "filesystem", "ftp", "ftps", "http", "https",
		"intent", "jar", "javascript", "mailto", "vbscript", "view-source", "ws", "wss",
	}, scheme) {
		return "", fmt.Errorf("%q is not an application's own scheme, such as cursor; https, and http on loopback, need no setting", text)
	}
	return scheme, nil
}

// grace is bounded, as a stolen refresh token goes unnoticed for that long.
// grace gives a negative time for 0s, as the gateway takes zero for its default.
func grace(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > 10*time.Minute {
		return 0, fmt.Errorf("%q is not a time from 0s to 10m, such as 2m", text)
	}
	if d == 0 {
		return -1, nil
	}
	return d, nil
}
