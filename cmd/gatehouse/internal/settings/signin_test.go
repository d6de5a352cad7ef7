package settings

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/oauth/oidc"
)

// read takes NAME=value entries, without the GATEHOUSE_ of each name.
func read(entries ...string) (Settings, error) {
	env := map[string]string{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		env["GATEHOUSE_"+name] = value
	}
	return Read(func(name string) string { return env[name] })
}

func TestSignInSettings(t *testing.T) {
	if s, err := read(); err != nil || s.OIDC != nil || s.RedirectSchemes != nil || s.RefreshGrace != 0 {
		t.Errorf("the defaults are %+v, %v", s, err)
	}
	s, err := read("OIDC_ISSUER=https://id.example.com/Team/", "OIDC_CLIENT_ID=id", "OIDC_CLIENT_SECRET=secret", "OIDC_NAME=Team ID",
		"OIDC_SCOPES=email groups", "OIDC_USER_CLAIM=login", "OIDC_GROUPS_CLAIM=roles",
		"OIDC_GROUP_MAP=Data Team = sql.read, sql.write; cn=ops,dc=example=platform.admin;",
		"OIDC_ATTRIBUTES=store=store_id, region = https://example.com/claims?v=1;team=org.team;",
		"REDIRECT_SCHEMES=Cursor://,com.example.app", "REFRESH_GRACE=60s")
	want := &oidc.Config{
		Issuer: "https://id.example.com/Team/", ClientID: "id", ClientSecret: "secret", Name: "Team ID",
		Scopes: []string{"email", "groups"}, UserClaim: "login", GroupsClaim: "roles",
		GroupMap:   map[string][]string{"Data Team": {"sql.read", "sql.write"}, "cn=ops,dc=example": {"platform.admin"}},
		Attributes: map[string]string{"store": "store_id", "region": "https://example.com/claims?v=1", "team": "org.team"},
	}
	if err != nil || !reflect.DeepEqual(s.OIDC, want) || strings.Join(s.RedirectSchemes, " ") != "cursor com.example.app" || s.RefreshGrace != time.Minute {
		t.Errorf("got %+v, %+v, %v", s, s.OIDC, err)
	}
	for _, host := range []string{"localhost", "127.0.0.1:5556", "[::1]"} {
		if _, err := read("OIDC_ISSUER=http://"+host, "OIDC_CLIENT_ID=id", "OIDC_CLIENT_SECRET=secret"); err != nil {
			t.Error(err)
		}
	}
}

func TestWrongSignInSettingsAreNamed(t *testing.T) {
	for entry, words := range map[string]string{
		"OIDC_NAME=Team":                                  "GATEHOUSE_OIDC_ISSUER is missing",
		"OIDC_ISSUER=https://id.example.com":              "GATEHOUSE_OIDC_CLIENT_ID is missing",
		"OIDC_CLIENT_ID=id":                               "GATEHOUSE_OIDC_CLIENT_SECRET is missing",
		"OIDC_GROUPS_CLAIM=roles":                         "GATEHOUSE_OIDC_GROUP_MAP is missing",
		"OIDC_ISSUER=http://localhost.example.com":        "GATEHOUSE_OIDC_ISSUER: it must start with https://",
		"OIDC_ISSUER=id.example.com":                      "GATEHOUSE_OIDC_ISSUER: ",
		"OIDC_ISSUER=https://id.example.com/.well-known/": "GATEHOUSE_OIDC_ISSUER: ",
		"OIDC_GROUP_MAP=eng":                              "GATEHOUSE_OIDC_GROUP_MAP: ",
		"OIDC_GROUP_MAP=eng=":                             "GATEHOUSE_OIDC_GROUP_MAP: ",
		"OIDC_GROUP_MAP=eng=admin":                        `"admin" is not a group`,
		"REDIRECT_SCHEMES=cursor,JavaScript:":             "GATEHOUSE_REDIRECT_SCHEMES: ",
		"OIDC_ATTRIBUTES=store=id":                        "GATEHOUSE_OIDC_ISSUER is missing",
		"OIDC_ATTRIBUTES=store":                           `GATEHOUSE_OIDC_ATTRIBUTES: "store" is not attribute=claim`,
		"OIDC_ATTRIBUTES=store-id=id":                     `"store-id" is not the name of an attribute`,
		"OIDC_ATTRIBUTES=a=b,a=c":                         "the attribute a is given twice",
		"REDIRECT_SCHEMES=data":                           "GATEHOUSE_REDIRECT_SCHEMES: ",
		"REDIRECT_SCHEMES=file":                           "GATEHOUSE_REDIRECT_SCHEMES: ",
		"REDIRECT_SCHEMES=http://":                        "GATEHOUSE_REDIRECT_SCHEMES: ",
		"REDIRECT_SCHEMES=*":                              "GATEHOUSE_REDIRECT_SCHEMES: ",
		"REFRESH_GRACE=60":                                "GATEHOUSE_REFRESH_GRACE: ",
		"REFRESH_GRACE=-1s":                               "GATEHOUSE_REFRESH_GRACE: ",
		"REFRESH_GRACE=1h":                                "GATEHOUSE_REFRESH_GRACE: ",
	} {
		if _, err := read(entry); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v, want %q", entry, err, words)
		}
	}
}
