package identity

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

// A PasswordHash is Argon2id in PHC form. The empty one matches no password.
type PasswordHash string

const (
	minPassword = 8
	maxPassword = 1024

	// OWASP's first choice for Argon2id.
	argonKiB    = 19 * 1024
	argonPasses = 2

	// Each hash takes argonKiB and a core, so a flood of sign-ins gets little.
	concurrentHashes = 1
	waitingHashes    = 64
)

// HashPassword checks a new password and hashes it. It is slow by design, so
// call it before the transaction that stores the hash.
func (s *Service) HashPassword(ctx context.Context, password string) (PasswordHash, error) {
	if err := checkNewPassword(password); err != nil {
		return "", err
	}
	release, err := s.hasher.acquire(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	salt := []byte(rand.Text())
	return PasswordHash(fmt.Sprintf("$argon2id$v=%d$m=%d,t=%d,p=1$%s$%s", argon2.Version, argonKiB, argonPasses,
		base64.RawStdEncoding.EncodeToString(salt), derive(password, salt, argonKiB, argonPasses))), nil
}

func checkNewPassword(password string) error {
	if n := utf8.RuneCountInString(password); n < minPassword || n > maxPassword {
		return refuse("a password has %d to %d characters, and this one has %d", minPassword, maxPassword, n)
	}
	return nil
}

// matches takes as long for a missing hash as for a real one, so that the time
// of an answer doesn't tell which users exist.
func (h PasswordHash) matches(password string) bool {
	var kib, passes uint32
	var salt []byte
	parts := strings.Split(string(h), "$")
	valid := len(parts) == 6
	if valid {
		_, scanErr := fmt.Sscanf(parts[3], "m=%d,t=%d,p=1", &kib, &passes)
		var saltErr error
		salt, saltErr = base64.RawStdEncoding.DecodeString(parts[4])
		valid = scanErr == nil && saltErr == nil && passes > 0
	}
	if !valid {
		derive(password, nil, argonKiB, argonPasses)
		return false
	}
	return subtle.ConstantTimeCompare([]byte(derive(password, salt, kib, passes)), []byte(parts[5])) == 1
}

// derive normalizes first, as keyboards encode one accent in several ways.
func derive(password string, salt []byte, kib, passes uint32) string {
	return base64.RawStdEncoding.EncodeToString(argon2.IDKey([]byte(norm.NFKC.String(password)), salt, passes, kib, 1, 32))
}

type hasher struct {
	slots   chan struct{}
	waiting atomic.Int64
}

func newHasher() *hasher { return &hasher{slots: make(chan struct{}, concurrentHashes)} }

func (h *hasher) acquire(ctx context.Context) (release func(), err error) {
	defer h.waiting.Add(-1)
	if h.waiting.Add(1) > waitingHashes {
		return nil, &ThrottledError{RetryAfter: 2 * time.Second}
	}
	select {
	case h.slots <- struct{}{}:
		return func() { <-h.slots }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
