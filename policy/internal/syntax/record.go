package syntax

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"hash/fnv"
	"regexp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

const blank = "'***'"

// secretStart finds where a password may begin in text that has no tokens.
var secretStart = regexp.MustCompile(
	`(?is)\b(?:create|alter)\s+(?:role|user|group|server|subscription)\b.*?(?:password|connection)\b`)

// Fingerprint hashes the tokens with constants blanked and case folded.
func (s *Statement) Fingerprint() string {
	s = cmp.Or(s.sent, s)
	hash := fnv.New64a()
	word := make([]byte, 0, 80)
	for _, t := range s.tokens {
		word = word[:0]
		switch {
		case t.kind == semicolon:
			continue
		case t.isConstant():
			word = append(word, '?')
		case t.keyword || t.kind == pg.Token_IDENT && s.Text[t.start] != '"':
			for _, c := range []byte(s.Text[t.start:t.end]) {
				if 'A' <= c && c <= 'Z' {
					c += 'a' - 'A'
				}
				word = append(word, c)
			}
		default:
			word = append(word, s.Text[t.start:t.end]...)
		}
		_, _ = hash.Write(append(word, 0)) // A hash's Write never fails.
	}
	return hex.EncodeToString(binary.BigEndian.AppendUint64(word[:0], hash.Sum64()))
}

// Redacted is the text as it may be logged: valid UTF-8 with no NUL, of bounded
// length, and without the password of a role, user mapping or subscription.
func (s *Statement) Redacted() string {
	if s = cmp.Or(s.sent, s); s.tokens == nil {
		text := strings.ToValidUTF8(clip(s.Text, MaxBytes), "\uFFFD")
		return cutAtSecret(strings.ReplaceAll(text, "\x00", "\uFFFD"))
	}
	var out strings.Builder
	copied, first, holdsSecrets := 0, 0, false
	for i, t := range s.tokens {
		previous := s.tokens[max(i-1, 0)]
		text := s.Text[t.start:t.end]
		replacement := text
		switch {
		case t.kind == semicolon:
			first, holdsSecrets = i+1, false
		case s.tokens[first].kind == pg.Token_DO && t.kind == pg.Token_SCONST:
			replacement = cutAtSecret(text)
		case i == first+1:
			holdsSecrets = (previous.kind == pg.Token_CREATE || previous.kind == pg.Token_ALTER) && takesSecrets(t.kind)
		case holdsSecrets && isSecret(previous, t):
			replacement = blank
		}
		if replacement != text {
			out.WriteString(s.Text[copied:t.start])
			out.WriteString(replacement)
			copied = int(t.end)
		}
	}
	if copied == 0 {
		return s.Text
	}
	return out.String() + s.Text[copied:]
}

func takesSecrets(object pg.Token) bool {
	return object == pg.Token_ROLE || object == pg.Token_USER || object == pg.Token_GROUP_P ||
		object == pg.Token_SERVER || object == pg.Token_SUBSCRIPTION
}

// isSecret takes in every string, since a password goes by many option names,
// and a password that was quoted wrongly or not at all.
func isSecret(previous, t token) bool {
	return t.kind == pg.Token_SCONST || t.kind == pg.Token_USCONST ||
		previous.kind == pg.Token_PASSWORD && t.kind != pg.Token_NULL_P
}

func cutAtSecret(text string) string {
	if span := secretStart.FindStringIndex(text); span != nil {
		return text[:span[1]] + " " + blank
	}
	return text
}
