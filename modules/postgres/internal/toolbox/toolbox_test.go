package toolbox

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/manifest"
)

func read(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Beside each NAME.yaml, NAME.toml has what `module init` prints, and NAME.notes its stderr.
func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Setenv("KEY", "hunter5")
	for _, name := range []string{"maps", "documents"} {
		text := read(t, name+".yaml")
		windows := strings.ReplaceAll(text, "\n", "\r\n")
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		if err != nil {
			t.Fatal(err)
		}
		for form, saved := range map[string]string{"plain": text, "BOM and CRLF": "\ufeff" + windows, "UTF-16": wide} {
			converted, notes, err := Convert(name+".yaml", []byte(saved), Options{ID: "toolbox"})
			said := strings.Join(notes, "\n") + "\n"
			if err != nil || converted != read(t, name+".toml") || said != read(t, name+".notes") {
				t.Errorf("%s, %s: %v\n%s\n%s", name, form, err, converted, said)
			}
			if strings.Contains(converted+said, "hunter") {
				t.Errorf("%s, %s: a password shows", name, form)
			}
		}
	}
}

func TestOptions(t *testing.T) {
	converted, _, err := Convert("maps.yaml", []byte(read(t, "maps.yaml")), Options{ID: "old", Source: "archive", Profile: "clerks", Database: "attic"})
	for _, want := range []string{"id = 'old'", "[sql]\ndatabase = 'attic'\nprofile = 'clerks'", "name = 'old_books'", "group = 'old.user'"} {
		if err != nil || !strings.Contains(converted, want) || strings.Count(converted, "[[tool]]") != 1 {
			t.Errorf("want %q and one tool, got %v\n%s", want, err, converted)
		}
	}
}

func TestRefusals(t *testing.T) {
	const tool = "tools:\n  a: {kind: postgres-sql, source: one, description: A., statement: SELECT 1}\n"
	for _, c := range []struct{ text, id, source, want string }{
		{"", "x", "", "has no postgres-sql tool"},
		{"tools:\n  a:\n  b: {kind: mysql-sql}", "x", "", "has no postgres-sql tool"},
		{"- a list", "x", "", "f.yaml:1: this is no file of MCP Toolbox"},
		{"a: 1\n---\nsources:\n  one: {password: hunter2, password: \"hunter2}", "x", "", "f.yaml:4: this is not valid YAML"},
		{"sources:\n  one: {password: *hunter2}", "x", "", "f.yaml:2: no anchor"},
		{tool, "My-Tools", "", "is no id"},
		{tool, "x", "two", `use one of ["one"]`},
	} {
		_, _, err := Convert("f.yaml", []byte(c.text), Options{ID: c.id, Source: c.source})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", c.text, err, c.want)
		}
	}
}

// oneTool is a file with one tool, a.
func oneTool(statement, parameters string) string {
	return "tools:\n  a:\n    kind: postgres-sql\n    source: s\n    description: A.\n    statement: " + statement + "\n    parameters: [" + parameters + "]\n"
}

func TestWhatIsConvertedOrNamed(t *testing.T) {
	const text, plain = "{name: p, type: string}", "SELECT 1"
	for _, c := range []struct{ file, want string }{
		{oneTool("SELECT $1::text", text+", {name: q, type: string}"), "left out, as a manifest would refuse it: `a` has no $2 in its statement for the parameter `q`"},
		{oneTool("SELECT $1::text, $2::text", text), "left out, as a manifest would refuse it: `a` has no parameter for its $2"},
		{oneTool("EXPLAIN SELECT $1::text", text), "left out, as a manifest would refuse it: `a` starts with EXPLAIN"},
		{oneTool("WITH one AS (SELECT $1::text, '$2') SELECT $1 FROM one", text), "Converted 1 of 1"},
		{oneTool("CALL p($1)", text), "left out, as the default guardrails deny it. Gatehouse denied this statement: this kind of CALL statement is never allowed"},
		{oneTool("SELECT $1", "{name: p, type: float, default: 1e3, minValue: 1e-3}"), "default = 1000.0\nmin = 0.001\n"},
		{oneTool("SELECT $1", "{name: p, type: integer, default: 1E+3}"), "default = 1000.0\n"},
		{oneTool("SELECT $1", "{name: p, type: string, default: 1e3}"), "default = '1e3'"},
		{oneTool("SELECT $1", "{name: p, type: float, default: '1e3'}"), "left out"},
		{oneTool("SELECT $1", "{name: p, type: array, description: Ids, items: {type: integer, description: One id.}}"), "description = 'Ids. Each item: One id.'"},
		{oneTool("SELECT $1", "{name: p, type: array, items: {type: integer, default: 1}}"), "the `default` of the items of `p` is not converted"},
		{oneTool(plain, "") + "toolsets:\n  none: []", "f.yaml:9: toolset none: gets no group"},
		{oneTool(plain, "") + "toolsets:\n  some: [a, b]", "f.yaml:9: toolset some: its member `b` is left out"},
		{"# Ours.\n%YAML 1.2\n# More.\n---\n" + oneTool(plain, "") + "toolsets:\n  none: []", "f.yaml:13: toolset none"},
	} {
		converted, notes, err := Convert("f.yaml", []byte(c.file), Options{ID: "x"})
		if got := converted + strings.Join(notes, "\n"); !strings.Contains(got, c.want) {
			t.Errorf("%s\ngot %v\n%s\nwant %s", c.file, err, got, c.want)
		}
	}
}

func TestAllowedValues(t *testing.T) {
	for _, c := range []struct {
		values, note     string
		isEnum           bool
		accepts, refuses []string
	}{
		{
			values: `"St. Gallen", Basel, "Zurich (ZH)", "C++"`, note: "takes `Zurich (ZH)`, `C++` as plain text", isEnum: true,
			accepts: []string{"St. Gallen", "Zurich (ZH)", "C++"}, refuses: []string{"xx StX Gallen; anything", "Zurich ZH"},
		},
		{values: `a.com, b.com`, isEnum: true, accepts: []string{"a.com"}, refuses: []string{"axcom"}},
		{
			values: `'^a|b$', '\d{4}', 'img_.*', a.com`, note: "takes `^a|b$`, `\\d{4}`, `img_.*` as a regular expression",
			accepts: []string{"a", "b", "^a|b$", "2026", `\d{4}`, "img_1", "a.com"}, refuses: []string{"ax", "xb", "20261", "x img_1", "axcom", "a\n"},
		},
	} {
		file := oneTool("SELECT $1", "{name: p, type: string, allowedValues: ["+c.values+"]}")
		converted, notes, err := Convert("f.yaml", []byte(file), Options{ID: "x"})
		if err != nil || !strings.Contains(notes[0], c.note) || (len(notes) == 1) != (c.note == "") {
			t.Fatalf("%s: got %v, %q", c.values, err, notes)
		}
		m, err := manifest.Parse("x.toml", converted)
		if err != nil {
			t.Fatal(err)
		}
		p := m.Tools[0].Parameters[0]
		for _, value := range slices.Concat(c.accepts, c.refuses) {
			accepted := slices.Contains(p.Enum, any(value))
			if !c.isEnum {
				accepted = regexp.MustCompile(p.Pattern).MatchString(value)
			}
			if accepted != slices.Contains(c.accepts, value) {
				t.Errorf("%s accepts %q: %t", c.values, value, accepted)
			}
		}
	}
}

func FuzzConvert(f *testing.F) {
	f.Add(read(f, "maps.yaml"))
	f.Add(read(f, "documents.yaml"))
	f.Fuzz(func(t *testing.T, text string) {
		if converted, _, err := Convert("f.yaml", []byte(text), Options{ID: "x"}); err == nil && !strings.Contains(converted, "[[tool]]") {
			t.Errorf("no error, and no tool in %s", converted)
		}
	})
}
