package vault

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// outboxPrefix starts the name of the vault that has what a credential sent to one
	// recipient. It also starts the tokens there, so that Restore never takes one.
	outboxPrefix = "sent:"

	outboxLifetime = 30 * 24 * time.Hour
)

// A parcel is one value on its way to one recipient.
type parcel struct{ recipient, text string }

// Sending implements tool.Outbox. Extend stores the values.
func (v *Vault) Sending(recipient string, tokens []tool.Token) {
	for _, token := range tokens {
		if value, ok := v.restored[token.Name]; ok {
			if v.sending == nil {
				v.sending = map[parcel]tool.SentValue{}
			}
			v.sending[parcel{recipient, value.Text}] = tool.SentValue{Text: value.Text, Field: token.Field(), Lookup: value.Lookup}
		}
	}
}

func outboxName(key valueKey) string { return outboxPrefix + hex.EncodeToString(key[:]) }

func (v *Vault) saveSending(ctx context.Context, tx *store.Tx) error {
	keyOf, expires := v.keyer(), v.store.Now().Add(outboxLifetime).UnixMilli()
	for part := range slices.Chunk(slices.Collect(maps.Keys(v.sending)), batch) {
		var args []any
		for _, p := range part {
			value, err := json.Marshal(v.sending[p])
			if err != nil {
				return err
			}
			outbox := outboxName(keyOf(p.recipient))
			key := keyOf(outbox + p.text)
			token := outboxName(key)
			args = append(args, v.credential, outbox, key[:], token, v.store.Seal(value, v.place(token)), false, expires)
		}
		if _, err := tx.Exec(ctx, putEntries(len(part)), args...); err != nil {
			return err
		}
	}
	return nil
}

// Sent implements tool.Outbox.
func (v *Vault) Sent(ctx context.Context, recipient string) ([]tool.SentValue, error) {
	return store.Collect(ctx, v.store, func(row store.Row) (value tool.SentValue, err error) {
		var token string
		var sealed []byte
		if err := row.Scan(&token, &sealed); err != nil {
			return value, err
		}
		text, err := v.store.Unseal(sealed, v.place(token))
		if err == nil {
			err = json.Unmarshal(text, &value)
		}
		return value, err
	}, `SELECT token, value FROM vault_entries WHERE credential_id = $1 AND vault = $2 AND expires_at > $3 ORDER BY value_key`,
		v.credential, outboxName(v.keyer()(recipient)), v.store.Now().UnixMilli())
}

// ForPlan returns the vault of an approved plan: the tokens that it was proposed
// with, and its credential's outbox, which has had their values since then.
func (s *Service) ForPlan(credential string, tokens Snapshot) tool.Vault {
	return struct {
		Snapshot
		tool.Outbox
	}{tokens, s.Open(credential, "")}
}
