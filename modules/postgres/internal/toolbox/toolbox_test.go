package toolbox

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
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
			manifest, notes, err := Convert(name+".yaml", []byte(saved), Options{ID: "toolbox"})
			said := strings.Join(notes, "\n") + "\n"
			if err != nil || manifest != read(t, name+".toml") || said != read(t, name+".notes") {
				t.Errorf("%s, %s: %v\n%s\n%s", name, form, err, manifest, said)
			}
			if strings.Contains(manifest+said, "hunter") {
				t.Errorf("%s, %s: a password shows", name, form)
			}
		}
	}
}

func TestOptions(t *testing.T) {
	manifest, _, err := Convert("maps.yaml", []byte(read(t, "maps.yaml")), Options{ID: "old", Source: "archive", Profile: "clerks", Database: "attic"})
	for _, want := range []string{"id = 'old'", "[sql]\ndatabase = 'attic'\nprofile = 'clerks'", "name = 'old_books'", "group = 'old.user'"} {
		if err != nil || !strings.Contains(manifest, want) || strings.Count(manifest, "[[tool]]") != 1 {
			t.Errorf("want %q and one tool, got %v\n%s", want, err, manifest)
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

func FuzzConvert(f *testing.F) {
	f.Add(read(f, "maps.yaml"))
	f.Add(read(f, "documents.yaml"))
	f.Fuzz(func(t *testing.T, text string) {
		if manifest, _, err := Convert("f.yaml", []byte(text), Options{ID: "x"}); err == nil && !strings.Contains(manifest, "[[tool]]") {
			t.Errorf("no error, and no tool in %s", manifest)
		}
	})
}
