package identity

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/store"
)

// Kind is how a credential came to be, which decides where it is accepted.
type Kind string

// The kinds of credential.
const (
	AgentToken     Kind = "token"   // an agent, on /mcp and /api
	OAuthGrant     Kind = "grant"   // a connected app, on /mcp
	APILogin       Kind = "login"   // a person, on /api
	BrowserSession Kind = "browser" // a person, in the console
)

// IsAgent tells credentials that act for a person from the person's own.
func (k Kind) IsAgent() bool { return k == AgentToken || k == OAuthGrant }

// A Credential acts for a user until its end date.
type Credential struct {
	ID        string    `json:"id"`
	Kind      Kind      `json:"kind"`
	User      string    `json:"user"`
	Label     string    `json:"label"`
	Scopes    []string  `json:"scopes"`
	ReadOnly  bool      `json:"read_only"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`

	// Compact shortens an agent's list of tools, and changes none of its rights.
	Compact bool `json:"compact"`

	// LastUsedAt may be a minute behind. It is zero until a use is seen.
	LastUsedAt time.Time `json:"last_used_at,omitzero"`

	// AuthenticatedAt is when the person of a sign-in last proved who they are. An
	// identity provider may vouch for an earlier time than CreatedAt.
	AuthenticatedAt time.Time `json:"-"`

	// ContainedBy is set while it is contained: to where it received untrusted text, or
	// else to SecretTable, the first secret table that it read.
	ContainedBy string `json:"contained_by,omitempty"`
	SecretTable string `json:"secret_table,omitempty"`
}

const credentialColumns = `c.id, c.kind, c.user_name, c.label, c.scopes, c.read_only, c.compact, c.created_at, c.expires_at, c.revoked_at, c.contained_by, c.secret_table,
	COALESCE(c.authenticated_at, c.created_at), c.used_at`

func scanCredential(row store.Row, more ...any) (Credential, error) {
	var c Credential
	var scopes string
	var created, expires, revoked, authenticated, used int64
	err := row.Scan(append([]any{&c.ID, &c.Kind, &c.User, &c.Label, &scopes, &c.ReadOnly, &c.Compact, &created, &expires, &revoked, &c.ContainedBy, &c.SecretTable, &authenticated, &used}, more...)...)
	c.Scopes, c.CreatedAt, c.ExpiresAt = strings.Fields(scopes), time.UnixMilli(created).UTC(), time.UnixMilli(expires).UTC()
	c.AuthenticatedAt, c.ContainedBy = time.UnixMilli(authenticated).UTC(), cmp.Or(c.ContainedBy, c.SecretTable)
	if used != 0 {
		c.LastUsedAt = time.UnixMilli(used).UTC()
	}
	if revoked != 0 {
		c.RevokedAt = time.UnixMilli(revoked).UTC()
	}
	return c, err
}

// A TokenRequest describes a new agent token.
type TokenRequest struct {
	User, Label string
	Scopes      []string
	ReadOnly    bool
	Lifetime    time.Duration
	Compact     bool
}

// CreateToken makes an agent token. The secret can't be read again.
func (s *Service) CreateToken(ctx context.Context, tx *store.Tx, by string, req TokenRequest) (c Credential, secret string, err error) {
	scopes, err := cleanGroups(req.Scopes)
	switch {
	case err != nil:
		return c, "", err
	case len(scopes) == 0:
		return c, "", refuse("a token needs at least one scope, such as sql.read")
	case req.Lifetime <= 0:
		return c, "", refuse("a token's end date must be in the future")
	}
	if err := checkLabel(req.Label); err != nil {
		return c, "", err
	}
	c = Credential{Kind: AgentToken, User: req.User, Label: req.Label, Scopes: scopes, ReadOnly: req.ReadOnly, Compact: req.Compact}
	if secret, err = s.issue(ctx, tx, &c, req.Lifetime); err != nil {
		return Credential{}, "", err
	}
	record(tx, c.User, c.ID, SecurityNote{Action: "token_created", By: by, Label: c.Label, Groups: scopes, ReadOnly: c.ReadOnly, Compact: c.Compact})
	return c, secret, nil
}

// issue stores c for an active user, with one secret that lasts as long.
func (s *Service) issue(ctx context.Context, tx *store.Tx, c *Credential, lifetime time.Duration) (secret string, err error) {
	owner, err := s.lockActiveUser(ctx, tx, c.User)
	if err != nil {
		return "", err
	}
	now := s.store.Now().UTC().Truncate(time.Millisecond)
	c.ID, c.User, c.CreatedAt, c.ExpiresAt = ulid.Make().String(), owner.Name, now, now.Add(lifetime)
	earlier := sql.NullInt64{Int64: c.AuthenticatedAt.UnixMilli(), Valid: !c.AuthenticatedAt.IsZero() && c.AuthenticatedAt.Before(now)}
	if !earlier.Valid {
		c.AuthenticatedAt = now
	}
	_, err = tx.Exec(ctx, `INSERT INTO credentials (id, kind, user_name, label, scopes, read_only, compact, created_at, expires_at, authenticated_at, revoked_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 0)`,
		c.ID, string(c.Kind), c.User, c.Label, strings.Join(c.Scopes, " "), c.ReadOnly, c.Compact, now.UnixMilli(), c.ExpiresAt.UnixMilli(), earlier)
	if err != nil {
		return "", err
	}
	// The prefix lets secret scanners, and people, tell what they are looking at.
	secret = "gatehouse_" + strings.ToLower(rand.Text()+rand.Text())
	digest := DigestOf(secret)
	_, err = tx.Exec(ctx, `INSERT INTO bearers (hash, credential_id, expires_at) VALUES ($1, $2, $3)`, digest[:], c.ID, c.ExpiresAt.UnixMilli())
	return secret, err
}

// Credentials lists those of one kind, ended ones too, oldest first. An empty
// user means everyone.
func (s *Service) Credentials(ctx context.Context, kind Kind, user string) ([]Credential, error) {
	return store.Collect(ctx, s.store, func(row store.Row) (Credential, error) { return scanCredential(row) },
		`SELECT `+credentialColumns+` FROM credentials c WHERE kind = $1 AND ($2 = '' OR user_name = $2) ORDER BY created_at, id`,
		string(kind), canonical(user))
}

func lockCredential(ctx context.Context, tx *store.Tx, id string) (Credential, error) {
	parsed, err := ulid.ParseStrict(id)
	if err != nil {
		// The text is not repeated, as it may be the token itself.
		return Credential{}, refuse("that is not the id of a token: `gatehouse token list` shows the ids")
	}
	c, err := scanCredential(tx.QueryRow(ctx, `SELECT `+credentialColumns+` FROM credentials c WHERE id = $1`+tx.Dialect().ForUpdate(), parsed.String()))
	if errors.Is(err, store.ErrNotFound) {
		return c, refuse("there is no token %s: `gatehouse token list` shows the ids", parsed)
	}
	return c, err
}

// Revoke ends a credential. Revoking it again changes nothing.
func (s *Service) Revoke(ctx context.Context, tx *store.Tx, by, id string) error {
	return s.end(ctx, tx, by, id, "revoked")
}

// end records the credential's kind and how, such as token_revoked.
func (s *Service) end(ctx context.Context, tx *store.Tx, by, id, how string) error {
	c, err := lockCredential(ctx, tx, id)
	if err != nil || !c.RevokedAt.IsZero() {
		return err
	}
	record(tx, c.User, c.ID, SecurityNote{Action: string(c.Kind) + "_" + how, By: by, Label: c.Label})
	tx.InvalidateFor(c.ID)
	_, err = tx.Exec(ctx, `UPDATE credentials SET revoked_at = $1 WHERE id = $2`, s.store.Now().UnixMilli(), c.ID)
	return err
}

func (s *Service) revokeAll(ctx context.Context, tx *store.Tx, user string, kinds ...Kind) error {
	tx.InvalidateFor(user)
	for _, kind := range kinds {
		_, err := tx.Exec(ctx, `UPDATE credentials SET revoked_at = $1 WHERE user_name = $2 AND kind = $3 AND revoked_at = 0`,
			s.store.Now().UnixMilli(), user, string(kind))
		if err != nil {
			return err
		}
	}
	return nil
}

// Sweep drops expired secrets, links and sign-ins. An agent's credential stays,
// so that its id in the audit log keeps a label.
func (s *Service) Sweep(ctx context.Context) error {
	now := s.store.Now().UnixMilli()
	// Each commits alone, as a sign-in locks these tables in other orders.
	_, bearersErr := s.store.Exec(ctx, `DELETE FROM bearers WHERE expires_at <= $1`, now)
	_, oneTimeErr := s.store.Exec(ctx, `DELETE FROM sign_in_tickets WHERE expires_at <= $1`, now)
	_, err := s.store.Exec(ctx, `DELETE FROM credentials WHERE id IN (
		SELECT id FROM credentials WHERE kind IN ($1, $2) AND expires_at <= $3`+s.store.Dialect().SkipLocked()+`)`, string(APILogin), string(BrowserSession), now)
	return errors.Join(bearersErr, oneTimeErr, err)
}
