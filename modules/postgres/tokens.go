package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgjson"
	"github.com/gatehouse/gatehouse/policy"
)

// A token is restored only as an operand of a column with the mask `token`, where the policy
// has made sure that the statement can't read it back.

// A tokenRefusal is a clause on why a statement can't have one of its tokens.
type tokenRefusal string

func (r tokenRefusal) Error() string { return string(r) }

// restoreTokens gives allowed statements their operands. It denies one whose tokens can't be used.
func (r *request) restoreTokens(ctx context.Context, statements []statement) error {
	var restored bool
	for i := range statements {
		st := &statements[i]
		if !st.Allowed || st.Tokens == nil {
			continue
		}
		reader := tokenReader{vault: r.Vault, saved: r.saved}
		err := reader.read(ctx, st)
		if refusal, ok := errors.AsType[tokenRefusal](err); ok {
			st.Allowed, st.Rule, st.Reason = false, policy.RuleColumnMasking, "Gatehouse denied this statement: "+string(refusal)+"."
		} else if err != nil {
			return err
		}
		restored = restored || reader.restored
	}
	if restored {
		// Any of them may meet the value that another has written.
		for i := range statements {
			statements[i].ErrorRisk = policy.RiskInTokens
		}
	}
	return nil
}

type tokenReader struct {
	// vault is nil for a call that has no tokens.
	vault    tool.Vault
	saved    *savedCall
	restored bool
}

// mayHaveTokens takes the number of a parameter, or 0 for the constants.
func (r *tokenReader) mayHaveTokens(param int) bool {
	return r.vault != nil && (r.saved == nil || r.saved.isFree(param))
}

func (r *tokenReader) read(ctx context.Context, st *statement) error {
	for _, operand := range st.Tokens.Operands {
		values := make([]*string, len(operand.Texts))
		for i, text := range operand.Texts {
			value, err := r.operand(ctx, text, operand)
			if values[i] = &value; err != nil {
				return err
			}
		}
		local := pgexec.Local{Name: operand.Setting, Value: pgjson.TextArray(values)}
		if !operand.List {
			local.Value = *values[0]
		}
		st.operands = append(st.operands, local)
	}
	var others []any
	for param, value := range st.Tokens.Others(st.params) {
		if r.mayHaveTokens(param) {
			others = append(others, value)
		}
	}
	var err error
	if st.unusedToken, err = r.find(ctx, others); err == nil && st.unusedToken != "" && len(st.Targets) > 0 {
		return tokenRefusal("it has the mask token " + st.unusedToken + " where that would only be text. " + whereTokensWork)
	}
	return err
}

const whereTokensWork = "A token stands for its value only as a plain string or parameter that is compared, by = or IN, with the bare column of a `token` mask, " +
	"or that is all of such a column's new value"

func (r *tokenReader) restore(ctx context.Context, text string) (string, []tool.Token, error) {
	value, tokens, err := r.vault.Restore(ctx, text)
	if ended, ok := errors.AsType[*tool.Error](err); ok {
		err = tokenRefusal(ended.Message)
	}
	return value, tokens, err
}

// operand keeps to the rules of a lookup field.
func (r *tokenReader) operand(ctx context.Context, text string, of policy.Operand) (string, error) {
	if !r.mayHaveTokens(of.Param) {
		return text, nil
	}
	value, tokens, err := r.restore(ctx, text)
	switch {
	case err != nil || len(tokens) == 0:
		return text, err
	case tokens[0].Name != text:
		return "", tokenRefusal("it has the mask token " + tokens[0].Name + " inside a longer text; send the token with nothing around it")
	case of.Stored != "" && !tokens[0].Lookup:
		return "", tokenRefusal(fmt.Sprintf("`%s` can be looked up, and %s stands for a value that can't; "+
			"use a token that was read from a `token` column or a lookup field", of.Stored, text))
	}
	r.restored = true
	return value, nil
}

// find returns a token in a JSON value. It passes over one that has ended, as that may be anyone's text by now.
func (r *tokenReader) find(ctx context.Context, value any) (token string, err error) {
	switch value := value.(type) {
	case string:
		_, tokens, err := r.restore(ctx, value)
		if _, ended := errors.AsType[tokenRefusal](err); ended || len(tokens) == 0 && err == nil {
			return "", nil
		} else if err != nil {
			return "", err
		}
		return tokens[0].Name, nil
	case []any:
		for _, item := range value {
			if token, err = r.find(ctx, item); token != "" || err != nil {
				break
			}
		}
	case map[string]any:
		return r.find(ctx, slices.Collect(maps.Values(value)))
	}
	return token, err
}

// queueOperands must come just before the statement, as all use the same settings.
func (st *statement) queueOperands(tx *pgexec.Tx) {
	for _, operand := range st.operands {
		tx.Set(operand)
	}
}

// unsealer is nil unless the statement's result may have values for the gateway to make tokens of.
func (db *database) unsealer(st *statement) pgexec.Unsealer {
	if !st.Tokens.Seals() {
		return nil
	}
	return func(sealed []byte) ([]byte, *string) { return st.Tokens.Unseal(db.maskKey, sealed) }
}

var notInField = regexp.MustCompile(`^[^a-z]+|[^a-z0-9]+`)

// appendSpans marks the hidden values of rows that start at an offset of the answer.
func (st *statement) appendSpans(spans []tool.Span, hidden []pgexec.Hidden, offset int) []tool.Span {
	spans, fields := slices.Grow(spans, len(hidden)), map[string]string{}
	for _, h := range hidden {
		if fields[h.Column] == "" {
			fields[h.Column] = cmp.Or(strings.Trim(notInField.ReplaceAllString(strings.ToLower(st.Tokens.Source(h.Column)), "_"), "_"), "value")
		}
		spans = append(spans, tool.Span{Start: offset + h.Start, End: offset + h.End, Field: fields[h.Column], Lookup: true, Hidden: &h.Value})
	}
	return spans
}
