package identity

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"unicode"

	"github.com/gatehouse/gatehouse/store"
)

const recoveryCodeCount = 10

// NewRecoveryCodes replaces a user's recovery codes. They can't be read again.
func (s *Service) NewRecoveryCodes(ctx context.Context, user string) ([]string, error) {
	var codes []string
	_, err := s.changeFactors(ctx, user, func(tx *store.Tx, user string, had SignIn) (err error) {
		if !had.needsSecondStep() {
			return refuse("recovery codes stand in for a second factor: add an authenticator app or a passkey first")
		}
		codes, err = s.replaceRecoveryCodes(ctx, tx, user)
		return err
	})
	if err != nil {
		return nil, err
	}
	return codes, nil
}

func (s *Service) replaceRecoveryCodes(ctx context.Context, tx *store.Tx, user string) ([]string, error) {
	if _, err := tx.Exec(ctx, `DELETE FROM recovery_codes WHERE user_name = $1`, user); err != nil {
		return nil, err
	}
	codes := make([]string, recoveryCodeCount)
	for i := range codes {
		text := strings.ToLower(rand.Text())
		codes[i] = strings.Join([]string{text[:4], text[4:8], text[8:12], text[12:16]}, "-")
		_, err := tx.Exec(ctx, `INSERT INTO recovery_codes (user_name, hash) VALUES ($1, $2)`, user, s.recoveryHash(user, plainCode(codes[i])))
		if err != nil {
			return nil, err
		}
	}
	record(tx, user, "", SecurityNote{Action: "recovery_codes_created", By: user})
	return codes, nil
}

func (s *Service) recoveryHash(user, code string) []byte {
	mac := hmac.New(sha256.New, s.store.Key("recovery codes of "+user))
	mac.Write([]byte(code))
	return mac.Sum(nil)
}

// plainCode drops the case, spaces and hyphens of a code as someone typed it.
func plainCode(code string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, code)
}

// useCode uses up a TOTP or recovery code. The caller holds the lock on
// users, so concurrent guesses can't pass the limit together, and commits on
// ErrSignIn.
func (s *Service) useCode(ctx context.Context, tx *store.Tx, user, code, address string) (method, error) {
	if err := s.checkLimit(ctx, tx, codeCounter(user), wrongCodesPerUser); err != nil {
		return "", err
	}
	if code = plainCode(code); code == "" {
		return "", s.fail(ctx, tx, user, byCode, address) // not a guess
	}
	if ok, err := s.useTOTP(ctx, tx, user, code); ok || err != nil {
		return byTOTP, err
	}
	spent, err := tx.Exec(ctx, `DELETE FROM recovery_codes WHERE user_name = $1 AND hash = $2`, user, s.recoveryHash(user, code))
	if spent > 0 || err != nil {
		return byRecoveryCode, err
	}
	if _, err := s.count(ctx, tx, codeCounter(user)); err != nil {
		return "", err
	}
	return "", s.fail(ctx, tx, user, byCode, address)
}
