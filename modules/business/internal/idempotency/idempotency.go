// Package idempotency keeps the answer of a write under the caller's
// idempotency_key, so that a retry gets that answer and changes nothing.
package idempotency

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/store"
)

const keyLifetime = 30 * 24 * time.Hour

// A storedAnswer is what a key replays. It was cut to a caller with Groups.
type storedAnswer struct {
	JSON      []byte
	Personal  []tool.Span
	Untrusted string
	Groups    []string
}

// Once runs do, unless the caller has used the key with this tool before: then
// it gives that answer. An empty key always runs.
//
// input must be as the caller sent it, with its tokens. Were they restored, a
// replay would confirm a guess at their values.
func Once(ctx context.Context, s *store.Store, tx *store.Tx, c tool.Caller, toolName, key string, input any,
	do func() (tool.Result, error),
) (r tool.Result, replayed bool, err error) {
	if key == "" {
		r, err = do()
		return r, false, err
	}
	hash, hashErr := mac(s, []string{c.User, c.Credential, toolName, key})
	digest, digestErr := mac(s, input)
	if err := errors.Join(hashErr, digestErr); err != nil {
		return r, false, err
	}
	label := "business_keys/" + hex.EncodeToString(hash)
	if err := tx.Lock(ctx, label); err != nil {
		return r, false, err
	}
	now := s.Now()
	if err := Expire(ctx, tx, now); err != nil {
		return r, false, err
	}

	var earlier, sealed []byte
	switch err := tx.QueryRow(ctx, `SELECT input, answer FROM business_keys WHERE hash = $1`, hash).Scan(&earlier, &sealed); {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return r, false, err
	case !hmac.Equal(earlier, digest):
		return r, false, &tool.Error{Class: recordapi.ClassKeyUsed, Message: "this `idempotency_key` was used with other arguments: send the same ones to get that answer, or use a new key"}
	default:
		r, err = replay(s, c, sealed, label)
		return r, true, err
	}

	if r, err = do(); err != nil {
		return r, false, err
	}
	answer, err := json.Marshal(storedAnswer{r.JSON, r.Personal, r.Untrusted, c.Groups})
	if err != nil {
		return r, false, err
	}
	_, err = tx.Exec(ctx, `INSERT INTO business_keys (hash, input, answer, created_at) VALUES ($1, $2, $3, $4)`,
		hash, digest, s.Seal(answer, label), now.UnixMilli())
	return r, false, err
}

// Expire deletes the keys that have outlived keyLifetime.
func Expire(ctx context.Context, tx *store.Tx, now time.Time) error {
	_, err := tx.Exec(ctx, `DELETE FROM business_keys WHERE created_at < $1`, now.Add(-keyLifetime).UnixMilli())
	return err
}

func replay(s *store.Store, c tool.Caller, sealed []byte, label string) (tool.Result, error) {
	plain, err := s.Unseal(sealed, label)
	if err != nil {
		return tool.Result{}, err
	}
	var stored storedAnswer
	if err := json.Unmarshal(plain, &stored); err != nil {
		return tool.Result{}, err
	}
	if slices.ContainsFunc(stored.Groups, func(g string) bool { return !c.Holds(g) }) {
		return tool.Result{}, &tool.Error{Class: recordapi.ClassKeyUsed, Message: "the call with this `idempotency_key` was carried out, but you have lost rights since, so its answer can't be repeated: read the records again"}
	}
	return tool.Result{JSON: stored.JSON, Personal: stored.Personal, Untrusted: stored.Untrusted}, nil
}

func mac(s *store.Store, v any) ([]byte, error) {
	h := hmac.New(sha256.New, s.Key("business idempotency"))
	err := json.NewEncoder(h).Encode(v)
	return h.Sum(nil), err
}
