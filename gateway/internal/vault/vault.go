// Package vault gives agents tokens such as NAME_1 in place of personal data,
// and turns the tokens back into values when an agent sends them.
//
// A vault belongs to a session, to a stdio process, or else to a credential.
// Numbers are counted for the credential, so a token that outlives its vault is
// known to be dead, and can't come to mean someone else.
package vault

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

const (
	credentialLifetime = 24 * time.Hour

	// The vault of a session or a process ends with it. This only bounds the
	// entries of a process that was killed.
	ownedLifetime = 30 * 24 * time.Hour

	// slack is added to an entry's life, so that few uses need a write.
	slack = 10 * time.Minute

	// batch bounds the rows of one statement.
	batch = 250

	// ProcessPrefix starts the name of a stdio process's vault. No session's id has it.
	ProcessPrefix = "stdio:"
)

// A Service is safe for concurrent use.
type Service struct {
	store *store.Store
	key   []byte
}

// New returns the vaults kept in s.
func New(s *store.Store) *Service { return &Service{store: s, key: s.Key("vault values")} }

// A Vault is one call's handle on a vault.
type Vault struct {
	*Service
	credential, name string

	counters map[string]int64 // nil until text holds something like a token
	restored Snapshot
	grown    int   // the bytes that restoring has added
	aging    []any // restored tokens whose life is due to be extended

	sending map[parcel]tool.SentValue
}

// Open returns the vault of a session or process, or for no name the credential's.
func (s *Service) Open(credential, name string) *Vault {
	return &Vault{Service: s, credential: credential, name: name}
}

// due is the earliest end that an entry may have if it is used now.
func (v *Vault) due() int64 {
	if v.name == "" {
		return v.store.Now().Add(credentialLifetime).UnixMilli()
	}
	return v.store.Now().Add(ownedLifetime).UnixMilli()
}

func (v *Vault) place(token string) string { return "vault/" + v.credential + "/" + token }

type valueKey [16]byte

// keyer's keys differ between credentials, so the store shows no links.
func (v *Vault) keyer() func(value string) valueKey {
	mac := hmac.New(sha256.New, v.key)
	return func(value string) valueKey {
		mac.Reset()
		mac.Write([]byte(v.credential + "/" + value))
		return valueKey(mac.Sum(nil))
	}
}

// Drop forgets the values of a vault whose owner has ended.
func (s *Service) Drop(ctx context.Context, credential, name string) error {
	_, err := s.store.Exec(ctx, `DELETE FROM vault_entries WHERE credential_id = $1 AND vault = $2`, credential, name)
	return err
}

// Sweep forgets the values that no call can ask for any more.
func (s *Service) Sweep(ctx context.Context) error {
	now := s.store.Now().UnixMilli()
	ended, err := store.Collect(ctx, s.store, func(row store.Row) (v Vault, err error) {
		err = row.Scan(&v.credential, &v.name)
		return v, err
	},
		`SELECT v.credential_id, v.vault FROM (SELECT DISTINCT credential_id, vault FROM vault_entries) v
		JOIN credentials c ON c.id = v.credential_id
		WHERE c.revoked_at <> 0 OR c.expires_at <= $1
			OR v.vault <> '' AND v.vault NOT LIKE $2 AND v.vault NOT LIKE $3
				AND NOT EXISTS (SELECT 1 FROM mcp_sessions s WHERE s.id = v.vault)`, now, ProcessPrefix+"%", outboxPrefix+"%")
	if err != nil {
		return err
	}
	for _, v := range ended {
		if err := s.Drop(ctx, v.credential, v.name); err != nil {
			return err
		}
	}
	_, err = s.store.Exec(ctx, `DELETE FROM vault_entries WHERE (credential_id, token) IN (
		SELECT credential_id, token FROM vault_entries WHERE expires_at <= $1`+s.store.Dialect().SkipLocked()+`)`, now)
	return err
}
