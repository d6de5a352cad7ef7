package identity

import (
	"context"
	"crypto/sha256"
	"errors"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/oauth/internal/firstuse"
	"github.com/gatehouse/gatehouse/store"
)

// A Digest stands for a bearer secret, in the store and in caches. Secrets are
// random, so a fast hash is enough.
type Digest [sha256.Size]byte

// DigestOf hashes a bearer secret.
func DigestOf(secret string) Digest { return sha256.Sum256([]byte(secret)) }

// A Bearer is what a secret proves, until ExpiresAt or the next invalidation.
type Bearer struct {
	Credential      Credential
	OwnerGroups     []string
	OwnerAttributes map[string]string
	ExpiresAt       time.Time
}

// Authenticate returns what a secret proves now, or ErrUnauthenticated. It may
// write the first use of an access token, so it must not run in a transaction.
func (s *Service) Authenticate(ctx context.Context, secret Digest) (Bearer, error) {
	var groups string
	var attributes storedAttributes
	var expires int64
	c, err := scanCredential(s.store.QueryRow(ctx, `SELECT `+credentialColumns+`, u.group_names, u.attributes, b.expires_at
		FROM bearers b JOIN credentials c ON c.id = b.credential_id JOIN users u ON u.name = c.user_name
		WHERE b.hash = $1 AND b.expires_at > $2 AND c.expires_at > $2 AND c.revoked_at = 0 AND u.state = $3`,
		secret[:], s.store.Now().UnixMilli(), string(Active)), &groups, &attributes, &expires)
	if errors.Is(err, store.ErrNotFound) {
		return Bearer{}, ErrUnauthenticated
	}
	if err == nil && c.Kind == OAuthGrant {
		err = firstuse.Report(ctx, s.store, secret[:])
	}
	if err != nil {
		return Bearer{}, err
	}
	return Bearer{
		Credential: c, OwnerGroups: strings.Fields(groups), OwnerAttributes: attributes,
		ExpiresAt: time.UnixMilli(min(expires, c.ExpiresAt.UnixMilli())),
	}, nil
}

// Lookup is Authenticate by a credential's id, for work that is done in its
// name while it presents no secret.
func (s *Service) Lookup(ctx context.Context, id string) (Bearer, error) {
	c, err := scanCredential(s.store.QueryRow(ctx, `SELECT `+credentialColumns+` FROM credentials c
		WHERE id = $1 AND expires_at > $2 AND revoked_at = 0`, id, s.store.Now().UnixMilli()))
	var owner User
	if err == nil {
		owner, err = findUser(ctx, s.store, c.User)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && owner.State != Active {
		return Bearer{}, ErrUnauthenticated
	}
	return Bearer{Credential: c, OwnerGroups: owner.Groups, OwnerAttributes: owner.Attributes, ExpiresAt: c.ExpiresAt}, err
}

// RecordUse moves a credential's LastUsedAt forward.
func (s *Service) RecordUse(ctx context.Context, id string, at time.Time) error {
	_, err := s.store.Exec(ctx, `UPDATE credentials SET used_at = $1 WHERE id = $2 AND used_at < $1`, at.UnixMilli(), id)
	return err
}
