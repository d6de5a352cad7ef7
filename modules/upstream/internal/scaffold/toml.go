package scaffold

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	commentStart = "# >"
	commentWidth = 100
	cutMark      = commentStart + " …\n"
)

var (
	bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

	// unsafeInString also has the characters that would hide a part of a command from its reviewer.
	unsafeInString = regexp.MustCompile(`["\\\p{Cc}\p{Cf}\p{Zl}\p{Zp}]`)
)

// quote writes a basic string, as the docs do. The library's encoder prefers literal ones, and escapes less.
func quote(text string) string {
	return `"` + unsafeInString.ReplaceAllStringFunc(text, func(character string) string {
		if character == `"` || character == `\` {
			return `\` + character
		}
		r, _ := utf8.DecodeRuneInString(character)
		return fmt.Sprintf(`\U%08X`, r)
	}) + `"`
}

// optional is a key's line, unless its value is empty.
func optional(key, value string) string {
	if value == "" {
		return ""
	}
	return key + " = " + quote(value) + "\n"
}

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func inlineTable(values map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := quote(values[key])
		if !bareKey.MatchString(key) {
			key = quote(key)
		}
		pairs = append(pairs, key+" = "+value)
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}

// oneLine leaves nothing that could end a comment, steer a terminal or reorder what an editor shows.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsGraphic(r)
	}), " ")
}

// comment wraps a server's text in at most limit bytes.
func comment(text string, limit int) string {
	var lines strings.Builder
	for rest := []rune(oneLine(text)); len(rest) > 0; {
		end := min(len(rest), commentWidth-len(commentStart+" "))
		for space := end; end < len(rest) && space > 0; space-- {
			if rest[space] == ' ' {
				end = space
				break
			}
		}
		line := commentStart + " " + strings.TrimSpace(string(rest[:end])) + "\n"
		if lines.Len()+len(line)+len(cutMark) > limit {
			if len(cutMark) <= limit {
				lines.WriteString(cutMark)
			}
			break
		}
		lines.WriteString(line)
		rest = rest[end:]
	}
	return lines.String()
}
