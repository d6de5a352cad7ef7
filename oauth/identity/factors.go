package identity

import (
	"context"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// Factors are the ways in which a user can sign in.
type Factors struct {
	Password, TOTP bool

	// PasskeyAlone lets a passkey sign in with no password.
	PasskeyAlone bool

	// External is an account that belongs to an identity provider.
	External bool

	RecoveryCodesLeft int
	Passkeys          []Passkey
}

// A Passkey describes a registered passkey. UsedAt is zero until its first use.
type Passkey struct {
	ID, Label         string
	CreatedAt, UsedAt time.Time
}

// Factors describes how a user can sign in. Passkeys come oldest first.
func (s *Service) Factors(ctx context.Context, user string) (Factors, error) {
	u, err := s.User(ctx, s.store, user)
	if err != nil {
		return Factors{}, err
	}
	f := Factors{Password: u.password != ""}
	if f.PasskeyAlone, err = passkeyWorksAlone(ctx, s.store, u); err != nil {
		return Factors{}, err
	}
	err = s.store.QueryRow(ctx, `SELECT
			EXISTS (SELECT 1 FROM totp_secrets WHERE user_name = $1),
			EXISTS (SELECT 1 FROM external_identities WHERE user_name = $1),
			(SELECT count(*) FROM recovery_codes WHERE user_name = $1)`, u.Name).Scan(&f.TOTP, &f.External, &f.RecoveryCodesLeft)
	if err != nil {
		return Factors{}, err
	}
	f.Passkeys, err = store.Collect(ctx, s.store, scanPasskey,
		`SELECT id, label, created_at, used_at FROM passkeys WHERE user_name = $1 ORDER BY created_at, id`, u.Name)
	return f, err
}

func scanPasskey(row store.Row) (Passkey, error) {
	var p Passkey
	var created, used int64
	err := row.Scan(&p.ID, &p.Label, &created, &used)
	p.CreatedAt = time.UnixMilli(created).UTC()
	if used != 0 {
		p.UsedAt = time.UnixMilli(used).UTC()
	}
	return p, err
}

// SecurityLog returns up to limit of a user's SECURITY rows, newest first.
func (s *Service) SecurityLog(ctx context.Context, user string, limit int) ([]*store.Event, error) {
	u, err := s.User(ctx, s.store, user)
	if err != nil {
		return nil, err
	}
	return s.store.SecurityEvents(ctx, u.Name, limit)
}

// changeFactors runs change for an active user, who has the second steps in
// had. Recovery codes come with the first second factor and go with the last.
func (s *Service) changeFactors(ctx context.Context, name string, change func(tx *store.Tx, user string, had SignIn) error) (recoveryCodes []string, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		u, err := s.lockActiveUser(ctx, tx, name)
		if err != nil {
			return err
		}
		had, err := secondSteps(ctx, tx, u.Name)
		if err != nil {
			return err
		}
		if err := change(tx, u.Name, had); err != nil {
			return err
		}
		has, err := secondSteps(ctx, tx, u.Name)
		switch {
		case err != nil:
		case !has.needsSecondStep():
			err = removeSecondFactors(ctx, tx, u.Name)
		case !had.needsSecondStep():
			recoveryCodes, err = s.replaceRecoveryCodes(ctx, tx, u.Name)
		case !has.Passkey:
			err = setPasskeyAlone(ctx, tx, u.Name, false)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return recoveryCodes, nil
}

func removeSecondFactors(ctx context.Context, tx *store.Tx, user string) error {
	for _, table := range []string{"totp_secrets", "passkeys", "recovery_codes"} {
		if _, err := tx.Exec(ctx, `DELETE FROM `+table+` WHERE user_name = $1`, user); err != nil {
			return err
		}
	}
	if err := deleteOneTimeSecrets(ctx, tx, user, pendingSignIn); err != nil {
		return err
	}
	return setPasskeyAlone(ctx, tx, user, false)
}
