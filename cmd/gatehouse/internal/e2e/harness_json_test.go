package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A doc is a JSON value. A path in it is keys and indexes: "result.tools.0.name".
type doc struct {
	t     *testing.T
	value any
}

func parse(t *testing.T, text string) doc {
	t.Helper()
	d := doc{t: t}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&d.value) != nil || !json.Valid([]byte(text)) {
		t.Fatalf("not JSON: %.500q", text)
	}
	return d
}

// parseLines reads one value a line, as an array.
func parseLines(t *testing.T, text string) doc {
	t.Helper()
	var values []any
	for line := range strings.Lines(text) {
		values = append(values, parse(t, line).value)
	}
	return doc{t, values}
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func (d doc) String() string { return encode(d.value) }

// at is null where the path leads nowhere.
func (d doc) at(path string) doc {
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		list, _ := d.value.([]any)
		object, _ := d.value.(map[string]any)
		d.value = object[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			d.value = list[i]
		}
	}
	return d
}

// text is a string as it is, null as "", and anything else as JSON.
func (d doc) text(path string) string {
	switch value := d.at(path).value.(type) {
	case nil:
		return ""
	case string:
		return value
	default:
		return encode(value)
	}
}

func (d doc) items() (items []doc) {
	list, _ := d.value.([]any)
	for _, value := range list {
		items = append(items, doc{d.t, value})
	}
	return items
}

// each gives the text at path in every item, sorted.
func (d doc) each(path string) (texts []string) {
	for _, item := range d.items() {
		texts = append(texts, item.text(path))
	}
	slices.Sort(texts)
	return texts
}

// find gives the first item that has this text at path.
func (d doc) find(path, text string) doc {
	d.t.Helper()
	for _, item := range d.items() {
		if item.text(path) == text {
			return item
		}
	}
	d.t.Fatalf("no item has %s = %s in %.2000s", path, text, d)
	return d
}

func (d doc) want(path string, value any) doc {
	d.t.Helper()
	if got, want := d.at(path).String(), parse(d.t, encode(value)).String(); got != want {
		d.t.Errorf("%s is %.300s, want %s, in %.1000s", path, got, want, d)
	}
	return d
}

// has wants a value at each path, and not an empty string.
func (d doc) has(paths ...string) doc {
	d.t.Helper()
	for _, path := range paths {
		if d.text(path) == "" {
			d.t.Errorf("no %s in %.1000s", path, d)
		}
	}
	return d
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in %.1500q", word, text)
		}
	}
}

func wantNoWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if at := strings.Index(text, word); at >= 0 {
			t.Errorf("found %q, in %.300q", word, text[max(0, at-100):])
		}
	}
}

func wantList(t *testing.T, got []string, want string) {
	t.Helper()
	if fmt.Sprint(got) != "["+want+"]" {
		t.Errorf("got %v, want [%s]", got, want)
	}
}
