package bundled_test

import (
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/gatehouse/gatehouse/modules/business/internal/bundled"
	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
)

func TestEachLoadsWithOnlyItsDependencies(t *testing.T) {
	texts := bundled.Files()
	if len(texts) != 10 {
		t.Errorf("%d bundled modules, want 10", len(texts))
	}
	for id := range texts {
		var files []manifest.File
		seen := map[string]bool{id: true}
		for queue := []string{id}; len(queue) > 0; queue = queue[1:] {
			files = append(files, manifest.File{Name: queue[0], Text: texts[queue[0]]})
			var head struct {
				Module struct{ Dependencies map[string]string }
			}
			if err := toml.Unmarshal([]byte(texts[queue[0]]), &head); err != nil {
				t.Fatal(err)
			}
			for dependency := range head.Module.Dependencies {
				if !seen[dependency] {
					seen[dependency], queue = true, append(queue, dependency)
				}
			}
		}
		set, err := manifest.Load(files)
		if err != nil {
			t.Fatal(err)
		}
		if last := set.Modules[len(set.Modules)-1]; last.ID != id {
			t.Errorf("%s comes after %s, which depends on it", last.ID, id)
		}
		for _, m := range set.Models() {
			for _, f := range m.Fields {
				if f.Description == "" {
					t.Errorf("%s.%s has no description", m.Name, f.Name)
				}
			}
		}
	}
}
