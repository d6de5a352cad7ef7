// Package idempotency keeps the answer of a write under the caller's
// idempotency_key, so that a retry gets that answer and changes nothing.
package idempotency

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/history"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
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

// A Call is one use of a tool that writes.
type Call struct {
	Caller    tool.Caller
	Tool, Key string

	// Input must be as the caller sent it, with its tokens. Were they restored, a
	// replay would confirm a guess at their values.
	Input any

	// Write is the id that the history gives the call, if it runs.
	Write string
}

// Once runs do, unless the caller has used the key with this tool before: then
// it gives that answer. An empty key always runs.
//
// Once the write is undone, its answer is no longer true, and to run it again would
// let a retry overrule the person who undid it. So the key is then refused.
func Once(ctx context.Context, s *store.Store, tx *store.Tx, call Call, do func() (tool.Result, error)) (r tool.Result, replayed bool, err error) {
	c := call.Caller
	if call.Key == "" {
		r, err = do()
		return r, false, err
	}
	hash, hashErr := mac(s, []string{c.User, c.Credential, call.Tool, call.Key})
	digest, digestErr := mac(s, call.Input)
	if err := errors.Join(hashErr, digestErr); err != nil {
		return r, false, err
	}
	label := labelOf(hash)
	tx.QueueLock(label)
	now := s.Now()
	tx.Queue(`DELETE FROM business_keys WHERE hash = $1 AND created_at < $2`, hash, now.Add(-keyLifetime).UnixMilli())

	var earlier, sealed []byte
	var write string
	var state history.State
	switch err := tx.QueryRow(ctx, `SELECT k.input, k.answer, k.write_id, COALESCE(w.state, '') FROM business_keys k
		LEFT JOIN business_writes w ON w.id = k.write_id WHERE k.hash = $1`, hash).Scan(&earlier, &sealed, &write, &state); {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return r, false, err
	case !hmac.Equal(earlier, digest):
		return r, false, &tool.Error{Class: recordapi.ClassKeyUsed, Message: "this `idempotency_key` was used with other arguments: send the same ones to get that answer, or use a new key"}
	case state == history.Undone:
		return r, false, spent("a person has undone it since: nothing was done now. To do it again, use a new key")
	case len(sealed) == 0:
		return r, false, spent("its record has been erased since, so its answer can't be repeated")
	default:
		if r, err = replay(s, c, sealed, label); err == nil {
			r.RecordIDs, err = history.RecordIDs(ctx, tx, write)
		}
		return r, true, err
	}

	if r, err = do(); err != nil {
		return r, false, err
	}
	answer, err := json.Marshal(storedAnswer{r.JSON, r.Personal, r.Untrusted, c.Groups})
	if err != nil {
		return r, false, err
	}
	tx.Queue(`INSERT INTO business_keys (hash, input, answer, created_at, write_id) VALUES ($1, $2, $3, $4, $5)`,
		hash, digest, s.Seal(answer, label), now.UnixMilli(), call.Write)
	return r, false, nil
}

func labelOf(hash []byte) string { return "business_keys/" + hex.EncodeToString(hash) }

func spent(why string) error {
	return &tool.Error{Class: recordapi.ClassKeyUsed, Message: "the call with this `idempotency_key` was carried out, but " + why}
}

// Erase deletes the answers that hold a record that is no line, or one of its lines.
// Their keys stay used. A key that is older than the history may be of any record.
func Erase(ctx context.Context, s *store.Store, tx *store.Tx, m *model.Model, id string) error {
	marks := []string{fmt.Sprintf("%q:%q", model.ID, id)}
	if m.Lines != nil {
		marks = append(marks, fmt.Sprintf("%q:%q", m.Lines.Parent.Name, id))
	}
	var holders [][]byte
	query := `SELECT hash, answer FROM business_keys WHERE write_id IN (SELECT '' UNION ALL ` + history.WritesOf + `) AND length(answer) > 0`
	err := tx.Query(ctx, query, []any{id}, func(row store.Row) error {
		var hash, sealed []byte
		if err := row.Scan(&hash, &sealed); err != nil {
			return err
		}
		stored, err := unseal(s, sealed, labelOf(hash))
		if slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(stored.JSON, []byte(mark)) }) {
			holders = append(holders, hash)
		}
		return err
	})
	for _, hash := range holders {
		if err == nil {
			_, err = tx.Exec(ctx, `UPDATE business_keys SET answer = $1 WHERE hash = $2`, []byte{}, hash)
		}
	}
	return err
}

// Expire deletes the keys that have outlived keyLifetime.
func Expire(ctx context.Context, tx *store.Tx, now time.Time) error {
	_, err := tx.Exec(ctx, `DELETE FROM business_keys WHERE hash IN (
		SELECT hash FROM business_keys WHERE created_at < $1`+tx.Dialect().SkipLocked()+`)`, now.Add(-keyLifetime).UnixMilli())
	return err
}

func replay(s *store.Store, c tool.Caller, sealed []byte, label string) (tool.Result, error) {
	stored, err := unseal(s, sealed, label)
	if err != nil {
		return tool.Result{}, err
	}
	if slices.ContainsFunc(stored.Groups, func(g string) bool { return !c.Holds(g) }) {
		return tool.Result{}, spent("you have lost rights since, so its answer can't be repeated: read the records again")
	}
	return tool.Result{JSON: stored.JSON, Personal: stored.Personal, Untrusted: stored.Untrusted}, nil
}

func unseal(s *store.Store, sealed []byte, label string) (stored storedAnswer, err error) {
	plain, err := s.Unseal(sealed, label)
	if err == nil {
		err = json.Unmarshal(plain, &stored)
	}
	return stored, err
}

func mac(s *store.Store, v any) ([]byte, error) {
	h := hmac.New(sha256.New, s.Key("business idempotency"))
	err := json.NewEncoder(h).Encode(v)
	return h.Sum(nil), err
}
