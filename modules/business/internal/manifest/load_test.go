package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/gatehouse/gatehouse/modules/business/internal/bundled"
	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

func withPacks(files ...manifest.File) []manifest.File {
	for _, id := range bundled.Defaults() {
		files = append(files, manifest.File{Name: id, Text: bundled.Files()[id]})
	}
	return files
}

func read(t testing.TB, path string) manifest.File {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return manifest.File{Name: filepath.Base(path), Text: string(text)}
}

func readAll(t testing.TB, pattern string) (files []manifest.File) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	for _, path := range paths {
		files = append(files, read(t, path))
	}
	return files
}

func load(t testing.TB, files []manifest.File) *model.Set {
	t.Helper()
	set, err := manifest.Load(files)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// Each "# error: words" in a file is an error expected on that line. No other is.
func TestBadManifests(t *testing.T) {
	for _, file := range readAll(t, "testdata/bad/*.toml") {
		t.Run(file.Name, func(t *testing.T) {
			t.Parallel()
			_, err := manifest.Load(withPacks(file))
			if err == nil {
				t.Fatal("it loaded")
			}
			got := strings.Split(err.Error(), "\n")
			for i, line := range strings.Split(file.Text, "\n") {
				for _, words := range strings.Split(line, " # error: ")[1:] {
					at := slices.IndexFunc(got, func(e string) bool {
						return strings.HasPrefix(e, fmt.Sprintf("%s:%d: ", file.Name, i+1)) && strings.Contains(e, words)
					})
					if at < 0 {
						t.Errorf("line %d has no error with %q", i+1, words)
						continue
					}
					got = slices.Delete(got, at, at+1)
				}
			}
			for _, e := range got {
				t.Errorf("unexpected: %s", e)
			}
		})
	}
}

func TestFleet(t *testing.T) {
	file := read(t, "testdata/fleet.toml")
	for _, text := range []string{file.Text, "\ufeff" + strings.ReplaceAll(file.Text, "\n", "\r\n")} {
		m := load(t, withPacks(manifest.File{Text: text})).Model("fleet_vehicle")
		state, sell := m.Field("state"), m.Action("sell")
		if start, _ := state.Default.Eval(model.Env{}); start != "active" || !state.ReadOnly || state.Line != 21 {
			t.Errorf("state = %+v, starting at %v", state, start)
		}
		if sell.Field != state || !sell.Approval || sell.Group != "fleet.user" || m.Display != m.Field("plate") {
			t.Errorf("sell = %+v, display = %+v", sell, m.Display)
		}
		if groups := m.Module.Groups; len(groups) != 1 || groups[0].Name != "fleet.user" {
			t.Errorf("groups = %v", groups)
		}
	}
}

func TestGuideExample(t *testing.T) {
	var text string
	for _, block := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(read(t, "../../../../docs/modules.md").Text, -1) {
		text += block[1]
	}
	set := load(t, withPacks(manifest.File{Name: "modules.md", Text: text}))
	rental := set.Model("rental")
	if rental.Lines != set.Model("rental_line") || set.Model("invoice").Field("rental_id").To != rental || len(rental.Module.Migrations) != 1 {
		t.Errorf("rental = %+v", rental)
	}
}

func TestRevisionFollowsTextNotOrder(t *testing.T) {
	files := withPacks()
	first := load(t, files).Revision
	slices.Reverse(files)
	if load(t, files).Revision != first {
		t.Error("the order of the files changed the revision")
	}
	files[0].Text += "\n"
	if load(t, files).Revision == first {
		t.Error("a changed file kept the revision")
	}
}

func TestLimits(t *testing.T) {
	fields := func(n, description int) (text string) {
		for i := range n {
			text += fmt.Sprintf("[[model.field]]\nname = 'f%d'\nclass = 'none'\ndescription = '%s'\n", i, strings.Repeat("d", description))
		}
		return text
	}
	computed := "[[model.field]]\nname = 'n'\nclass = 'none'\nkind = 'number'\ncomputed = '%s'\n"
	fleet := read(t, "testdata/fleet.toml").Text
	for want, more := range map[string]string{
		"larger than 256 KiB":    strings.Repeat("#", 256<<10),
		"at most 60 fields":      fields(59, 1),
		"at most 500 characters": fields(1, 501),
		"a tool has room for":    fields(30, 400),
		"recursion":              fmt.Sprintf(computed, strings.Repeat("(", 100)+"1"+strings.Repeat(")", 100)),
		"size exceeds":           fmt.Sprintf(computed, "1"+strings.Repeat(" ", 2000)),
	} {
		if _, err := manifest.Load(withPacks(manifest.File{Text: fleet + more})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	load(t, withPacks(manifest.File{Text: fleet + fields(58, 60)}))
}

// withNamed adds the modules that file depends on, at any depth. Compiling the
// expressions of all the others would take most of a fuzzer's time.
func withNamed(file manifest.File, others []manifest.File) []manifest.File {
	files := []manifest.File{file}
	for i := 0; i < len(files); i++ {
		var head struct {
			Module struct{ Dependencies map[string]any }
		}
		if toml.Unmarshal([]byte(files[i].Text), &head) != nil {
			continue
		}
		for _, other := range others {
			if head.Module.Dependencies[other.Name] != nil && !slices.Contains(files, other) {
				files = append(files, other)
			}
		}
	}
	return files
}

func FuzzLoad(f *testing.F) {
	for _, file := range append(readAll(f, "testdata/bad/*.toml"), read(f, "testdata/fleet.toml")) {
		f.Add(file.Text)
	}
	f.Add(bundled.Files()["inventory"])
	located := regexp.MustCompile(`^[a-z]+:[1-9]\d*: `)
	bundled := withPacks()
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := manifest.Load(withNamed(manifest.File{Name: "fuzz", Text: text}, bundled)); err != nil && !located.MatchString(err.Error()) {
			t.Errorf("an error has no line: %v", err)
		}
	})
}

func BenchmarkLoadDefaults(b *testing.B) {
	files := withPacks()
	b.ReportAllocs()
	for b.Loop() {
		load(b, files)
	}
}
