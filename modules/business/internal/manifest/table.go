package manifest

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/gatehouse/gatehouse/gateway/tool/tomlfile"
)

// parse gives nil if the text is no TOML.
func parse(text string, errs *tomlfile.Errors) *table {
	if len(text) > maxFileSize {
		errs.Add(1, "the file is larger than %d KiB; split it into modules", maxFileSize>>10)
		return nil
	}
	data := []byte(strings.TrimPrefix(text, "\ufeff"))
	var values map[string]any
	if err := toml.Unmarshal(data, &values); err != nil {
		errs.Add(max(tomlfile.LineOf(err), 1), "%s", strings.TrimPrefix(err.Error(), "toml: "))
		return nil
	}
	return &table{errs: errs, at: tomlfile.Locate(data), values: values}
}

// A table is a TOML table. A getter reports a value of the wrong type and gives
// the zero value, so that reading goes on and finds every error.
type table struct {
	at     *tomlfile.Position
	errs   *tomlfile.Errors
	values map[string]any
}

// fail blames the line of a key, or of the table if it lacks the key.
func (t *table) fail(key, format string, args ...any) {
	t.errs.Add(t.at.Key(key).Line, format, args...)
}

func (t *table) has(key string) bool { return t.values[key] != nil }

func (t *table) names() []string { return slices.Sorted(maps.Keys(t.values)) }

// allow refuses every other key.
func (t *table) allow(keys ...string) {
	for _, key := range t.names() {
		if !slices.Contains(keys, key) {
			t.fail(key, "unknown key %q; the keys here are %s", key, strings.Join(keys, ", "))
		}
	}
}

func (t *table) require(keys ...string) {
	for _, key := range keys {
		if !t.has(key) || t.values[key] == "" {
			t.fail(key, "`%s` is required", key)
		}
	}
}

// forbid refuses keys that make no sense here.
func (t *table) forbid(why string, keys ...string) {
	for _, key := range keys {
		if t.has(key) {
			t.fail(key, "`%s` %s", key, why)
		}
	}
}

func get[T any](t *table, key, expected string) T {
	v, ok := t.values[key].(T)
	if !ok && t.has(key) {
		t.fail(key, "`%s` must be %s", key, expected)
	}
	return v
}

func (t *table) text(key string) string { return get[string](t, key, "text in quotes") }
func (t *table) flag(key string) bool   { return get[bool](t, key, "true or false") }

// texts reads a list of texts, or a single one.
func (t *table) texts(key string) []string {
	if one, ok := t.values[key].(string); ok {
		return []string{one}
	}
	var all []string
	for _, item := range get[[]any](t, key, "a list of texts") {
		if text, ok := item.(string); ok {
			all = append(all, text)
		} else {
			t.fail(key, "`%s` must be a list of texts", key)
		}
	}
	return all
}

// literal gives a value as Field.Parse takes it.
func (t *table) literal(key string) any {
	switch v := t.values[key].(type) {
	case toml.LocalDate:
		return v.String()
	case float64:
		return json.Number(strconv.FormatFloat(v, 'f', -1, 64))
	case time.Time:
		return v.Format(time.RFC3339Nano)
	default:
		return v
	}
}

// table gives an empty table for a missing key.
func (t *table) table(key string) *table {
	return &table{errs: t.errs, at: t.at.Key(key), values: get[map[string]any](t, key, "a table")}
}

func (t *table) tables(key string) []*table {
	const expected = "a list of tables, each headed in double brackets"
	var all []*table
	for i, item := range get[[]any](t, key, expected) {
		if values, ok := item.(map[string]any); ok {
			all = append(all, &table{errs: t.errs, at: t.at.Key(key).Item(i), values: values})
		} else {
			t.fail(key, "`%s` must be %s", key, expected)
		}
	}
	return all
}

// choice gives "" unless the value is one of options.
func choice[T ~string](t *table, key string, options ...T) T {
	v := T(t.text(key))
	if v == "" || slices.Contains(options, v) {
		return v
	}
	t.fail(key, "`%s` is %q, and must be one of %s", key, v, list(options))
	return ""
}

func list[T ~string](all []T) string {
	texts := make([]string, len(all))
	for i, v := range all {
		texts[i] = string(v)
	}
	return strings.Join(texts, ", ")
}
