package personal

import (
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A view is a text in another spelling, which knows the way back to its source.
type view struct {
	text string

	// origins has the offset in the source for each byte, and for the end. The bytes of
	// one replacement share theirs. It is nil if every byte is where it was.
	origins []int32
}

func (v view) changed() bool { return v.origins != nil }

// source returns the part of the source that gave text[start:end].
func (v view) source(start, end int) (int, int) {
	if !v.changed() {
		return start, end
	}
	for v.origins[end] == v.origins[end-1] {
		end++
	}
	return int(v.origins[start]), int(v.origins[end])
}

// widen takes a part of the source, and returns it with every replacement in it whole.
func (v view) widen(start, end int) (int, int) {
	first, exact := slices.BinarySearch(v.origins, int32(start))
	if !exact {
		first--
	}
	last, _ := slices.BinarySearch(v.origins, int32(end))
	return int(v.origins[first]), int(v.origins[last])
}

// rewrite asks replace at each offset what stands for the next n bytes. With an n of 0, a byte stays.
func rewrite(text string, replace func(rest string) (with string, n int)) view {
	out, origins := make([]byte, 0, len(text)), make([]int32, 0, len(text)+1)
	for i := 0; i < len(text); {
		with, n := replace(text[i:])
		if n == 0 {
			with, n = text[i:i+1], 1
		}
		out = append(out, with...)
		for range len(with) {
			origins = append(origins, int32(i))
		}
		i += n
	}
	if string(out) == text {
		return view{text: text}
	}
	return view{string(out), append(origins, int32(len(text)))}
}

// unescape is rewrite for escapes that start with mark.
func unescape(text string, mark byte, read func(rest string) (with string, n int)) view {
	if strings.IndexByte(text, mark) < 0 {
		return view{text: text}
	}
	return rewrite(text, func(rest string) (string, int) {
		if rest[0] != mark || len(rest) == 1 {
			return "", 0
		}
		return read(rest)
	})
}

func unescapeJSON(text string) view {
	return unescape(text, '\\', func(rest string) (string, int) {
		if i := strings.IndexByte(`"\/'bfnrt`, rest[1]); i >= 0 {
			return "\"\\/'\b\f\n\r\t"[i : i+1], 2
		}
		first, ok := readHex(rest, `\u`, 4)
		if !ok {
			return "", 0
		}
		second, _ := readHex(rest[6:], `\u`, 4)
		if pair := utf16.DecodeRune(first, second); pair != unicode.ReplacementChar {
			return string(pair), 12
		}
		return string(first), 6
	})
}

func unescapeURL(text string) view {
	return unescape(text, '%', func(rest string) (string, int) {
		if code, ok := readHex(rest, "%", 2); ok {
			return string([]byte{byte(code)}), 3
		}
		return "", 0
	})
}

var entity = regexp.MustCompile(`^&#?[A-Za-z0-9]{1,10};`)

func unescapeHTML(text string) view {
	return unescape(text, '&', func(rest string) (string, int) {
		name := entity.FindString(rest[:min(len(rest), 13)])
		if with := html.UnescapeString(name); with != name {
			return with, len(name)
		}
		return "", 0
	})
}

func readHex(text, prefix string, digits int) (rune, bool) {
	text, ok := strings.CutPrefix(text, prefix)
	if !ok || len(text) < digits {
		return 0, false
	}
	code, err := strconv.ParseUint(text[:digits], 16, 16)
	return rune(code), err == nil
}

// fold gives one spelling to every letter case, and to a space and a form's + for it.
func fold(text string) view {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return view{text: strings.Map(foldRune, text)}
	}
	return rewrite(text, func(rest string) (string, int) {
		switch r, n := utf8.DecodeRuneInString(rest); {
		case r == utf8.RuneError:
			return "", 0
		case r == 'ß' || r == 'ẞ': // in capitals it may be SS
			return "ss", n
		case foldRune(r) == r:
			return rest[:n], n
		default:
			return string(foldRune(r)), n
		}
	})
}

func foldRune(r rune) rune {
	if r == '+' || unicode.IsSpace(r) {
		return ' '
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// spelling is what a value is looked for as.
func spelling(value string) string { return fold(strings.TrimSpace(value)).text }
