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

	attributeName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,62}$`)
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
		Attributes:   parseOne(r, attributeMap, prefix+"ATTRIBUTES"),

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

// attributeMap reads "attribute=claim,attribute=claim". As in groupMap, a semicolon ends an entry too.
func attributeMap(text string) (map[string]string, error) {
	const example = "store=store_id,region=address.region"
	claims := map[string]string{}
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
		name, claim, _ := strings.Cut(entry, "=")
		switch name, claim = strings.TrimSpace(name), strings.TrimSpace(claim); {
		case claim == "":
			return nil, fmt.Errorf("%q is not attribute=claim: write it like %s", entry, example)
		case !attributeName.MatchString(name):
			return nil, fmt.Errorf("%q is not the name of an attribute, which has letters, digits and _: write it like %s", name, example)
		case claims[name] != "":
			return nil, fmt.Errorf("the attribute %s is given twice", name)
		}
		claims[name] = claim
	}
	return claims, nil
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
