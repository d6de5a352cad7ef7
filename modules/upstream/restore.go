package upstream

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/personal"
)

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)

// restore returns an agent's arguments as the server gets them, and what is then
// to be kept from its answer.
func (t proxiedTool) restore(ctx context.Context, vault tool.Vault, args map[string]any) (map[string]any, *hiding, error) {
	r := restorer{vault: vault, input: t.input}
	for _, path := range t.spec.Personal {
		r.paths = append(r.paths, path.Keys())
	}
	restored, err := r.restore(ctx, args, nil)
	if err != nil {
		return nil, nil, err
	}
	hide := &hiding{}
	for _, path := range t.spec.PersonalResults {
		hide.fields = append(hide.fields, path.Keys())
	}
	slices.SortFunc(r.tokens, func(a, b tool.Token) int { return strings.Compare(a.Name, b.Name) })
	tokens := slices.Compact(r.tokens)
	values := map[string]string{}
	for _, token := range tokens {
		if values[token.Name], _, err = vault.Restore(ctx, token.Name); err != nil {
			return nil, nil, err
		}
	}
	joined := map[string]bool{}
	for _, text := range r.texts {
		for _, name := range personal.JoinedTokens(text, values) {
			joined[name] = true
		}
	}
	for _, token := range tokens {
		hide.restored = append(hide.restored, personal.Value{
			Text: values[token.Name], Field: token.Field(), Lookup: token.Lookup, Token: token.Name, Joined: joined[token.Name],
		})
	}
	hide.recipient = t.Upstream.Recipient()
	if hide.outbox, _ = vault.(tool.Outbox); hide.outbox != nil {
		hide.outbox.Sending(hide.recipient, tokens)
		hide.outbox.Sending(hide.joinedRecipient(), slices.DeleteFunc(slices.Clone(tokens), func(token tool.Token) bool { return !joined[token.Name] }))
	}
	return restored.(map[string]any), hide, nil
}

// A restorer visits each text once, so a value that looks like a token stays itself.
type restorer struct {
	vault  tool.Vault
	input  offeredInput
	paths  [][]string
	tokens []tool.Token

	// texts are those with tokens, as the agent wrote them.
	texts []string
}

// restore copies what it changes, as the arguments are the gateway's.
func (r *restorer) restore(ctx context.Context, value any, at []string) (_ any, err error) {
	var named, onTheWay bool
	for _, path := range r.paths {
		if n := min(len(path), len(at)); slices.Equal(path[:n], at[:n]) {
			named, onTheWay = named || n == len(path), true
		}
	}
	if !onTheWay {
		return value, nil
	}
	switch value := value.(type) {
	case string:
		if named {
			return r.restoreText(ctx, value, manifest.Path(strings.Join(at, ".")))
		}
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			if list[i], err = r.restore(ctx, item, at); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		object := maps.Clone(value)
		for name, member := range value {
			if object[name], err = r.restore(ctx, member, append(slices.Clip(at), name)); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return value, nil
}

func (r *restorer) restoreText(ctx context.Context, text string, at manifest.Path) (any, error) {
	restored, tokens, err := r.vault.Restore(ctx, text)
	if len(tokens) > 0 {
		r.tokens, r.texts = append(r.tokens, tokens...), append(r.texts, text)
	}
	if takesText, typed := r.input.takesText[at]; typed && !takesText && jsonNumber.MatchString(restored) {
		return json.Number(restored), err
	}
	return restored, err
}
