package propose

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func wantLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(text, line) {
			t.Errorf("no %q in:\n%s", line, text)
		}
	}
}

func TestPersonalKeysAreHashedOnBothSides(t *testing.T) {
	wantLines(t, proposedPolicy(t, databaseWith(t, `CREATE TABLE countries (code text PRIMARY KEY);
		CREATE TABLE users (email text PRIMARY KEY, country text REFERENCES countries, phone bigint, fax text[], dob text);
		CREATE TABLE posts (made_by text REFERENCES users)`), false),
		"column_masks:\n  public.posts:\n    made_by: consistent-hash\n  public.users:\n    email: consistent-hash\n    country: none ",
		"phone: null-out", "fax: null-out", "dob: full-redact", "# unreviewed_columns: withhold", "# profiles:", "row_filters:")
}

func TestSampleFindsWhatNamesMiss(t *testing.T) {
	url := databaseWith(t, `CREATE TABLE "odd table" ("a'b" text, b text, c text, d text, e text, f jsonb, g text, h text[],
			plain_1 text, plain_2 text, plain_3 text, plain_4 text, plain_5 text, plain_6 text);
		INSERT INTO "odd table" VALUES ('ada@example.org', '+44 20 7946 0958', '4111 1111 1111 1111', 'pay GB82 WEST 1234 5698 7654 32 now',
			'192.0.2.7', '{"to": ["ada@example.org"]}', 'call (202) 555-0143', '{2001:db8::7}',
			'logo@2x.png', '4111111111111112', '1.2.0.4', '2024-05-06 10:11:12+02', 'GB00WEST12345698765432', NULL);
		CREATE TABLE locked (v text)`)
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	if text := proposedPolicy(t, url, false); strings.Contains(text, "sampled") {
		t.Errorf("rows were read unasked:\n%s", text)
	}
	if _, err := conn.Exec(t.Context(), "BEGIN; LOCK locked"); err != nil {
		t.Fatal(err)
	}
	text := proposedPolicy(t, url, true)
	wantLines(t, text, `"a'b": consistent-hash  # a sampled value has an e-mail`, "b: {t: partial", "c: full-redact  # a sampled value has a card",
		"d: full-redact  # a sampled value has an IBAN", "e: full-redact  # a sampled value has an IP", "f: null-out", "g: full-redact", "h: null-out",
		"# public.locked was not sampled in full")
	for _, part := range []string{"plain_", "example.org", "7946", "4111", "WEST", "192.0", "0143", "db8"} {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
