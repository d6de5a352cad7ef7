package propose

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/inspect"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func databaseWith(t *testing.T, schema string) (url string) {
	t.Helper()
	url = storetest.Database(t)
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	if _, err := conn.Exec(t.Context(), schema); err != nil {
		t.Fatal(err)
	}
	return url
}

// proposedPolicy fails the test if the policy has a warning.
func proposedPolicy(t *testing.T, url string, sampled bool) string {
	t.Helper()
	text, err := Policy(t.Context(), url, sampled)
	if err != nil {
		t.Fatal(err)
	}
	file, err := policy.Parse([]byte(text), func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	rules := file.Databases[0].Policy
	catalog, err := inspect.Catalog(url, rules)
	if err != nil {
		t.Fatal(err)
	}
	if warnings := append(rules.Risks(catalog), rules.Check(catalog)...); len(warnings) > 0 {
		t.Errorf("the proposal has warnings: %q", warnings)
	}
	if left := rules.Unreviewed(catalog); len(left) > 0 {
		t.Errorf("the proposal leaves columns unreviewed: %v", left)
	}
	return text
}

func TestProposedMasksForSecrets(t *testing.T) {
	// The columns under each mask, and those in clear. One without a type is text.
	tables := []struct{ name, redacted, nulled, hashed, reviewed, clear string }{
		{
			name: "api_keys", redacted: "value, key, hash, key_hash", nulled: "data jsonb",
			clear: "id uuid PRIMARY KEY, name, key_prefix, scopes text[], created_at timestamptz, revoked bool",
		},
		{
			name: "providers",
			redacted: `hmac_key, signing_key, encryption_key, aws_secret_access_key, webhook_key, "APIKey", "JWTSecret", clientsecret, ` +
				`"api-key", private_key_pem, access_token_encrypted, encrypted_config, connection_string, database_url, sentry_dsn`,
			nulled: "secrets jsonb, credentials json, api_keys text[], master_key bytea, access_key uuid, tokens jsonb",
			clear: "api_key_id uuid REFERENCES api_keys, sort_key, public_key, idempotency_key, secret_name, token_type, encrypted_by, " +
				"token_count int, max_tokens int, cost_per_token numeric, has_secret bool, last_token timestamptz, value, data jsonb, secretary",
		},
		{
			name: "logins", redacted: "password, password_hash, pwd, salt, otp_seed, totp_secret, security_answer",
			nulled: "recovery_codes text[], backup_codes jsonb, pin int, otp int, reset_token uuid",
			clear:  "password_changed_at timestamptz, otp_enabled bool, country_code, random_seed, passes",
		},
		{name: "settings", clear: "key text PRIMARY KEY, value"},
		{name: "translation_keys", clear: "id text PRIMARY KEY, key, value"},
		{name: "recipes", clear: "salt numeric, hash"},
		{name: "token_usage", clear: "id uuid PRIMARY KEY, data jsonb, tokens int"},
		{name: `"OAuthCredential"`, nulled: "payload bytea", clear: "id int PRIMARY KEY, provider"},
		{name: "jobs", clear: `credential int REFERENCES "OAuthCredential"`, reviewed: `api_key int REFERENCES "OAuthCredential"`},
		{name: "otp_codes", nulled: "code int", clear: "id int PRIMARY KEY, attempts int"},
		{name: "invitations", hashed: "token uuid PRIMARY KEY"},
		{name: "redemptions", hashed: "invitation uuid UNIQUE REFERENCES invitations"},
		{name: "rewards", hashed: "redemption uuid REFERENCES redemptions (invitation)"},
		{name: "password_resets", hashed: "id uuid PRIMARY KEY", clear: "expires_at timestamptz"},
		{name: "session", hashed: "sid varchar PRIMARY KEY", nulled: "sess json", clear: "expire timestamp"},
		{name: "user_sessions", redacted: "token", clear: "id uuid PRIMARY KEY, expires_at timestamptz"},
		{name: "talk_sessions", clear: "id text PRIMARY KEY, code, content"},
	}
	var schema string
	want := map[string]map[string]string{}
	for _, table := range tables {
		var columns []string
		masks := map[string]string{}
		for mask, list := range map[string]string{"full-redact": table.redacted, "null-out": table.nulled, "consistent-hash": table.hashed, "none": table.reviewed, "": table.clear} {
			for column := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
				words := strings.Fields(column)
				if len(words) == 1 {
					column += " text"
				}
				columns = append(columns, column)
				if mask != "" {
					masks[strings.Trim(words[0], `"`)] = mask
				}
			}
		}
		schema += fmt.Sprintf("CREATE TABLE %s (%s);", table.name, strings.Join(columns, ","))
		want["public."+strings.Trim(table.name, `"`)] = masks
	}

	url := databaseWith(t, schema)

	var got struct {
		Masks map[string]map[string]string `yaml:"column_masks"`
	}
	if err := yaml.Unmarshal([]byte(proposedPolicy(t, url, false)), &got); err != nil {
		t.Fatal(err)
	}
	for table, masks := range want {
		if !maps.Equal(got.Masks[table], masks) {
			t.Errorf("%s:\n got %v\nwant %v", table, got.Masks[table], masks)
		}
	}
}
