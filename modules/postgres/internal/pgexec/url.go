package pgexec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
)

// errBadURL stands for pgx's error, which quotes the URL and can't always find
// the password in a malformed one.
var errBadURL = errors.New("its URL can't be used: write postgres://user:password@host:5432/database, " +
	"percent-encode special characters, and check its options and the files that they name")

var (
	// urlParts are the JDBC prefix, the address and the query. As in libpq, a
	// password may hold a question mark.
	urlParts  = regexp.MustCompile(`(?s)^(jdbc:)?(?:postgres|postgresql|postgis|pgsql|pg)(?:\+\w+)?://((?:[^@/]*@)?[^?]*)\??(.*)$`)
	anyScheme = regexp.MustCompile(`^(jdbc:|[\w+.:-]+://)`)

	// plusAsSpace tells options that were encoded as a form from a plus in a value.
	plusAsSpace = regexp.MustCompile(`^-c\+|\+-[c-]`)
)

// A parsedURL is what a URL, or a string of keywords and values, asks for.
type parsedURL struct {
	config             *pgxpool.Config
	placement          placement
	searchPath, schema string
}

// SearchPathOf returns the search_path that a URL or PGOPTIONS gives, in
// Postgres's list syntax, and the literal name in Prisma's `schema`. Either may
// be empty. Open sends neither, as a pooler would refuse them.
func SearchPathOf(url string) (path, first string, err error) {
	parsed, err := parseURL(url)
	return parsed.searchPath, parsed.schema, err
}

// Address names the server, the database and the user that a URL leads to, with no secret.
func Address(url string) (string, error) {
	parsed, err := parseURL(url)
	if err != nil {
		return "", err
	}
	c := parsed.config.ConnConfig
	hosts := []string{net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port)))}
	for _, other := range c.Fallbacks {
		hosts = append(hosts, net.JoinHostPort(other.Host, strconv.Itoa(int(other.Port))))
	}
	slices.Sort(hosts)
	return c.User + "@" + strings.Join(slices.Compact(hosts), ",") + "/" + cmp.Or(c.Database, c.User), nil
}

func parseURL(text string) (parsedURL, error) {
	source, err := newConnString(text)
	if err != nil {
		return parsedURL{}, err
	}
	config, err := pgxpool.ParseConfig(source.String())
	if err != nil {
		return parsedURL{}, source.fault()
	}
	// pgx leaves what it doesn't know among the settings for the server.
	unknown := config.ConnConfig.RuntimeParams
	var taken []string
	for _, rule := range foreignParams {
		for _, name := range slices.Sorted(maps.Keys(unknown)) {
			if slices.Contains(taken, name) || !rule.matches(name, unknown[name]) {
				continue
			}
			taken = append(taken, name)
			if err := source.translate(rule, unknown[name]); err != nil {
				return parsedURL{}, fmt.Errorf("its URL can't be used because of `%s`: %w", name, err)
			}
		}
	}
	source.add("pool_max_conns", strconv.Itoa(defaultPoolSize), false)
	if config, err = pgxpool.ParseConfig(source.String()); err != nil {
		return parsedURL{}, errBadURL
	}

	settings := config.ConnConfig.RuntimeParams
	options, optionsPath := cutSearchPath(settings["options"])
	parsed := parsedURL{config: config, searchPath: cmp.Or(settings["search_path"], optionsPath), schema: settings["schema"]}
	if settings["pgbouncer"] == "true" {
		parsed.placement = inEachTransaction
	}
	for _, name := range append(taken, "options", "search_path", "schema", "pgbouncer") {
		delete(settings, name)
	}
	if options != "" {
		settings["options"] = options
	}
	return parsed, nil
}

// A connString is a URL, or else keywords and values, in a form that pgx reads.
// Of two parameters with one name, the last counts.
type connString struct {
	address string // up to a URL's query; empty for keywords and values
	params  []string
}

func newConnString(text string) (*connString, error) {
	parts := urlParts.FindStringSubmatch(text)
	if parts == nil {
		// Read as a keyword, a URL would reach a server that quotes it back.
		if anyScheme.MatchString(text) {
			return nil, errBadURL
		}
		return &connString{params: []string{text}}, nil
	}
	jdbc := parts[1] != ""
	s := &connString{address: "postgres://" + parts[2]}
	for pair := range strings.FieldsFuncSeq(parts[3], func(r rune) bool { return r == '&' }) {
		name, value, hasValue := strings.Cut(pair, "=")
		switch {
		case jdbc && name == "ssl" && (value == "" || value == "true"):
			value = "verify-full" // pgx would take it for `require`
		case name == "sslmode" && value == "no-verify":
			value = "require"
		case !hasValue:
			return nil, errBadURL
		case jdbc, name == "options" && plusAsSpace.MatchString(value):
			value = strings.ReplaceAll(value, "+", "%20")
		}
		// Other drivers take these two unescaped.
		value = strings.NewReplacer("=", "%3D", " ", "%20").Replace(strings.Trim(value, " "))
		s.params = append(s.params, name+"="+value)
	}
	return s, nil
}

func (s *connString) String() string {
	if s.address == "" {
		return strings.Join(s.params, " ")
	}
	return s.address + "?" + strings.Join(s.params, "&")
}

// add yields to a parameter of that name that is already there, unless it overrides.
func (s *connString) add(name, value string, overrides bool) {
	param := name + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	if s.address == "" {
		param = name + "='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "'"
	}
	if overrides {
		s.params = append(s.params, param)
	} else {
		s.params = slices.Insert(s.params, 0, param)
	}
}

// translate adds what a foreign parameter becomes. Its error never has the value.
func (s *connString) translate(rule foreignParam, value string) error {
	if rule.refusal != "" {
		return errors.New(rule.refusal)
	}
	name, fixed, _ := strings.Cut(rule.becomes, "=")
	value = cmp.Or(fixed, value)
	// An empty value would hide the environment's, such as PGSSLMODE.
	if name == "" || value == "" {
		return nil
	}
	s.add(name, value, rule.overrides)
	if _, err := pgxpool.ParseConfig(s.String()); err != nil {
		return fmt.Errorf("it stands for `%s`, which can't take that value", name)
	}
	return nil
}

// fault explains why pgx refused the string.
func (s *connString) fault() error {
	has := func(name string) bool {
		return slices.ContainsFunc(s.params, func(param string) bool { return strings.HasPrefix(param, name+"=") })
	}
	if s.address != "" && has("sslcert") && !has("sslkey") {
		return errors.New("its URL can't be used because of `sslcert`: a client's certificate needs `sslkey`; " +
			"if it is the server's, as in Prisma, name it in `sslrootcert`")
	}
	return errBadURL
}
