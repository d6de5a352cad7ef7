package tomlfile_test

import (
	"errors"
	"io"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/gatehouse/gatehouse/gateway/tool/tomlfile"
)

func TestLocate(t *testing.T) {
	t.Parallel()
	root := tomlfile.Locate([]byte(`# A comment.
[module]
id = "a"
[[model]]
field = [
  { name = "x" },
  { name = "y" },
]
[[model]]
[[model.action]]
"a.b".c = 1
`))
	models := root.Key("model")
	for name, c := range map[string]struct {
		at   *tomlfile.Position
		want int
	}{
		"a key":                {root.Key("module").Key("id"), 3},
		"a missing key":        {root.Key("module").Key("version"), 2},
		"a missing table":      {root.Key("group").Item(0).Key("name"), 1},
		"an inline table":      {models.Item(0).Key("field").Item(1).Key("name"), 7},
		"an item out of range": {models.Item(0).Key("field").Item(-1), 5},
		"a nested list":        {models.Item(1).Key("action").Item(0).Key("a.b").Key("c"), 11},
	} {
		if c.at.Line != c.want {
			t.Errorf("%s is on line %d, want %d", name, c.at.Line, c.want)
		}
	}
}

func TestErrorsComeOnceAndInOrder(t *testing.T) {
	t.Parallel()
	errs := tomlfile.Errors{File: "a.toml"}
	if err := errs.Err(); err != nil {
		t.Fatal(err)
	}
	syntax := toml.Unmarshal([]byte("a = 1\nb = ?"), new(map[string]any))
	errs.Add(9, "late")
	errs.Add(9, "later")
	errs.Add(9, "late")
	errs.Add(tomlfile.LineOf(syntax), "%w", syntax)
	errs.Add(tomlfile.LineOf(io.EOF), "too large")
	want := "a.toml: too large\na.toml:2: " + syntax.Error() + "\na.toml:9: late\na.toml:9: later"
	if err := errs.Err(); err.Error() != want || !errors.Is(err, syntax) {
		t.Errorf("got %v, want %s", err, want)
	}
}
