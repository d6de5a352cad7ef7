package vault

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

var tokenForm = regexp.MustCompile(`\b[A-Z][A-Z0-9_]*_[1-9][0-9]{0,17}\b`)

func mayHoldToken(text string) bool { return strings.Contains(text, "_") }

// A Snapshot has the values that one call restored, by token. It restores them
// again when the call's plan is approved, however long after the vault's end.
type Snapshot map[string]Value

// A Value is what a token stands for.
type Value struct {
	Text   string `json:"text"`
	Lookup bool   `json:"lookup"`
}

// Restore implements tool.Vault.
func (s Snapshot) Restore(_ context.Context, text string) (string, []tool.Token, error) {
	text, tokens := s.Apply(text)
	return text, tokens, nil
}

// Apply replaces in one pass, so a value that looks like a token stays itself.
func (s Snapshot) Apply(text string) (restored string, tokens []tool.Token) {
	if len(s) == 0 || !mayHoldToken(text) {
		return text, nil
	}
	restored = tokenForm.ReplaceAllStringFunc(text, func(name string) string {
		value, ok := s[name]
		if !ok {
			return name
		}
		tokens = append(tokens, tool.Token{Name: name, Lookup: value.Lookup})
		return value.Text
	})
	return restored, tokens
}

// Within is Apply for all the text in a decoded JSON value, which it leaves as it is.
func (s Snapshot) Within(value any) any {
	if len(s) == 0 {
		return value
	}
	switch value := value.(type) {
	case string:
		text, _ := s.Apply(value)
		return text
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = s.Within(item)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, item := range value {
			object[name] = s.Within(item)
		}
		return object
	default:
		return value
	}
}

// Restored returns what Restore has found so far.
func (v *Vault) Restored() Snapshot { return v.restored }

// Restore implements tool.Vault.
func (v *Vault) Restore(ctx context.Context, text string) (string, []tool.Token, error) {
	if !mayHoldToken(text) {
		return text, nil, nil
	}
	size := len(text)
	for _, name := range tokenForm.FindAllString(text, -1) {
		if _, known := v.restored[name]; !known {
			if err := v.load(ctx, name); err != nil {
				return "", nil, err
			}
		}
		size += len(v.restored[name].Text)
	}
	// A short token can stand for a long text.
	if v.grown += size - len(text); v.grown > maxRestored {
		return "", nil, &tool.Error{Class: tool.RuleInvalidArguments, Message: "the tokens of this call stand for more than 8 MiB of text: send fewer"}
	}
	return v.restored.Restore(ctx, text)
}

const maxRestored = 8 << 20

// load adds a token to restored, if it was ever issued to the credential.
func (v *Vault) load(ctx context.Context, token string) (err error) {
	if v.counters == nil {
		if v.counters, err = v.readCounters(ctx, v.store); err != nil {
			return err
		}
	}
	cut := strings.LastIndexByte(token, '_')
	if number, _ := strconv.ParseInt(token[cut+1:], 10, 64); number > v.counters[token[:cut]] { // tokenForm bounds the digits
		return nil
	}

	var sealed []byte
	var lookup bool
	var expires int64
	err = v.store.QueryRow(ctx, `SELECT value, lookup, expires_at FROM vault_entries
		WHERE credential_id = $1 AND token = $2 AND vault = $3 AND expires_at > $4`,
		v.credential, token, v.name, v.store.Now().UnixMilli()).Scan(&sealed, &lookup, &expires)
	if errors.Is(err, store.ErrNotFound) {
		return &tool.Error{Class: "ended_token", Message: token + " is a mask token of another session, or of one that has ended: " +
			"read the record again, and use the token that you get then"}
	}
	if err != nil {
		return err
	}
	text, err := v.store.Unseal(sealed, v.place(token))
	if err != nil {
		return err
	}
	if v.restored == nil {
		v.restored = Snapshot{}
	}
	v.restored[token] = Value{Text: string(text), Lookup: lookup}
	if expires < v.due() {
		v.aging = append(v.aging, token)
	}
	return nil
}

func (v *Vault) readCounters(ctx context.Context, r store.Reader) (map[string]int64, error) {
	counters := map[string]int64{}
	err := r.Query(ctx, `SELECT label, last FROM vault_counters WHERE credential_id = $1`, []any{v.credential}, func(row store.Row) error {
		var label string
		var last int64
		err := row.Scan(&label, &last)
		counters[label] = last
		return err
	})
	if err != nil {
		return nil, err
	}
	return counters, nil
}

// Extend restarts the life of the tokens that were restored, and of the values
// that are being sent.
func (v *Vault) Extend(ctx context.Context) error {
	if len(v.aging) == 0 && len(v.sending) == 0 {
		return nil
	}
	return v.store.Write(ctx, func(tx *store.Tx) error {
		v.lock(tx)
		for tokens := range slices.Chunk(v.aging, batch) {
			n := len(tokens)
			_, err := tx.Exec(ctx, `UPDATE vault_entries SET expires_at = `+param(n+1)+` WHERE credential_id = `+param(n+2)+
				` AND token IN `+store.Placeholders(1, n), append(tokens, v.due()+slack.Milliseconds(), v.credential)...)
			if err != nil {
				return err
			}
		}
		return v.saveSending(ctx, tx)
	})
}

// lock keeps out every other write of the credential's entries.
func (v *Vault) lock(tx *store.Tx) { tx.QueueLock("vault/" + v.credential) }

func param(n int) string { return "$" + strconv.Itoa(n) }
