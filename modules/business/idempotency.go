package business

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
	"github.com/gatehouse/gatehouse/store"
)

const (
	keyLifetime = 30 * 24 * time.Hour

	classKeyUsed = "idempotency_key_used"
)

// A keptAnswer is what a key replays. It was cut to a caller with Groups.
type keptAnswer struct {
	JSON      []byte
	Personal  []tool.Span
	Untrusted string
	Groups    []string
}

// once runs do, unless the caller has used the key with this tool before: then
// it gives that answer. An empty key always runs.
//
// input must be as the caller sent it, with its tokens. Were they restored, a
// replay would confirm a guess at their values.
func (p *Provider) once(ctx context.Context, tx *store.Tx, c tool.Caller, toolName, key string, input any,
	do func() (tool.Result, error),
) (r tool.Result, replayed bool, err error) {
	if key == "" {
		r, err = do()
		return r, false, err
	}
	hash, hashErr := p.mac([]string{c.User, c.Credential, toolName, key})
	digest, digestErr := p.mac(input)
	if err := errors.Join(hashErr, digestErr); err != nil {
		return r, false, err
	}
	place := "business_keys/" + hex.EncodeToString(hash)
	if err := tx.Lock(ctx, place); err != nil {
		return r, false, err
	}
	now := p.store.Now()
	if _, err := tx.Exec(ctx, `DELETE FROM business_keys WHERE created_at < $1`, now.Add(-keyLifetime).UnixMilli()); err != nil {
		return r, false, err
	}

	var earlier, sealed []byte
	switch err := tx.QueryRow(ctx, `SELECT input, answer FROM business_keys WHERE hash = $1`, hash).Scan(&earlier, &sealed); {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return r, false, err
	case !hmac.Equal(earlier, digest):
		return r, false, &tool.Error{Class: classKeyUsed, Message: "this `idempotency_key` was used with other arguments: send the same ones to get that answer, or use a new key"}
	default:
		r, err = p.replay(c, sealed, place)
		return r, true, err
	}

	if r, err = do(); err != nil {
		return r, false, err
	}
	answer, err := json.Marshal(keptAnswer{r.JSON, r.Personal, r.Untrusted, c.Groups})
	if err != nil {
		return r, false, err
	}
	_, err = tx.Exec(ctx, `INSERT INTO business_keys (hash, input, answer, created_at) VALUES ($1, $2, $3, $4)`,
		hash, digest, p.store.Seal(answer, place), now.UnixMilli())
	return r, false, err
}

func (p *Provider) replay(c tool.Caller, sealed []byte, place string) (tool.Result, error) {
	plain, err := p.store.Unseal(sealed, place)
	if err != nil {
		return tool.Result{}, err
	}
	var kept keptAnswer
	if err := json.Unmarshal(plain, &kept); err != nil {
		return tool.Result{}, err
	}
	if slices.ContainsFunc(kept.Groups, func(g string) bool { return !c.Holds(g) }) {
		return tool.Result{}, &tool.Error{Class: classKeyUsed, Message: "the call with this `idempotency_key` was carried out, but you have lost rights since, so its answer can't be repeated: read the records again"}
	}
	return tool.Result{JSON: kept.JSON, Personal: kept.Personal, Untrusted: kept.Untrusted}, nil
}

func (p *Provider) mac(v any) ([]byte, error) {
	mac := hmac.New(sha256.New, p.store.Key("business idempotency"))
	err := json.NewEncoder(mac).Encode(v)
	return mac.Sum(nil), err
}
