package identity

import (
	"context"
	"errors"
	"time"

	"github.com/pquerna/otp/hotp"
	"github.com/pquerna/otp/totp"

	"github.com/gatehouse/gatehouse/store"
)

const (
	productName = "Gatehouse"

	totpSeconds = 30

	// Long enough to install an authenticator app.
	totpSetUpLifetime = 30 * time.Minute
)

// A TOTPSetUp is a secret that is shown to a person, and not yet in force.
type TOTPSetUp struct {
	// Secret is in base 32, and URL is its otpauth:// form.
	Secret, URL string

	// State is sealed. ResumeTOTP and ConfirmTOTP take it.
	State string
}

func totpSetUpPlace(user string) string { return "totp set-up/" + canonical(user) }

func totpPlace(user string) string { return "totp_secrets/" + user }

// BeginTOTP makes a secret for an authenticator app, and stores nothing.
func (s *Service) BeginTOTP(user string) (TOTPSetUp, error) {
	if !userName.MatchString(canonical(user)) {
		return TOTPSetUp{}, refuse("there is no user %.128q", user)
	}
	key, err := totp.Generate(totp.GenerateOpts{Issuer: productName, AccountName: canonical(user), Period: totpSeconds})
	if err != nil {
		return TOTPSetUp{}, err
	}
	setUp := TOTPSetUp{Secret: key.Secret(), URL: key.URL()}
	setUp.State, err = s.sealState(setUp, totpSetUpPlace(user), totpSetUpLifetime)
	return setUp, err
}

// ResumeTOTP returns again what BeginTOTP did, for half an hour.
func (s *Service) ResumeTOTP(user, state string) (TOTPSetUp, error) {
	var setUp TOTPSetUp
	if !s.openState(state, totpSetUpPlace(user), &setUp) {
		return TOTPSetUp{}, refuse("this set-up has expired: start again")
	}
	setUp.State = state
	return setUp, nil
}

// ConfirmTOTP puts the secret in force, and uses up the code. It returns
// recovery codes if this is the user's first second factor.
func (s *Service) ConfirmTOTP(ctx context.Context, user, state, code string) (recoveryCodes []string, err error) {
	setUp, err := s.ResumeTOTP(user, state)
	if err != nil {
		return nil, err
	}
	step, ok := s.matchTOTP(setUp.Secret, plainCode(code))
	if !ok {
		return nil, refuse("that code is wrong: enter the six digits that the app shows now, and check the clock of its device")
	}
	return s.changeFactors(ctx, user, func(tx *store.Tx, user string, had SignIn) error {
		if had.TOTP {
			return refuse("an authenticator app is already set up: remove it first")
		}
		record(tx, user, "", SecurityNote{Action: "totp_added", By: user})
		_, err := tx.Exec(ctx, `INSERT INTO totp_secrets (user_name, secret, last_step) VALUES ($1, $2, $3)`,
			user, s.store.Seal([]byte(setUp.Secret), totpPlace(user)), step)
		return err
	})
}

// RemoveTOTP removes a user's authenticator app. Doing so again changes nothing.
func (s *Service) RemoveTOTP(ctx context.Context, user string) error {
	_, err := s.changeFactors(ctx, user, func(tx *store.Tx, user string, had SignIn) error {
		if !had.TOTP {
			return nil
		}
		record(tx, user, "", SecurityNote{Action: "totp_removed", By: user})
		_, err := tx.Exec(ctx, `DELETE FROM totp_secrets WHERE user_name = $1`, user)
		return err
	})
	return err
}

// matchTOTP finds the time step of a code, allowing a clock to be one step off.
// The newest comes first, so a code that two steps share still works only once.
func (s *Service) matchTOTP(secret, code string) (step int64, ok bool) {
	now := s.store.Now().Unix() / totpSeconds
	for _, step := range []int64{now + 1, now, now - 1} {
		if hotp.Validate(code, uint64(step), secret) {
			return step, true
		}
	}
	return 0, false
}

// useTOTP accepts a code only for a later step than the last one accepted.
func (s *Service) useTOTP(ctx context.Context, tx *store.Tx, user, code string) (bool, error) {
	var sealed []byte
	err := tx.QueryRow(ctx, `SELECT secret FROM totp_secrets WHERE user_name = $1`, user).Scan(&sealed)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	secret, err := s.store.Unseal(sealed, totpPlace(user))
	if err != nil {
		return false, err
	}
	step, ok := s.matchTOTP(string(secret), code)
	if !ok {
		return false, nil
	}
	moved, err := tx.Exec(ctx, `UPDATE totp_secrets SET last_step = $1 WHERE user_name = $2 AND last_step < $1`, step, user)
	return moved > 0, err
}
