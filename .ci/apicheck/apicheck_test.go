package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// In each case, the files replace those of released.txtar, and the comment has
// a line for each incompatible change.
func TestChanges(t *testing.T) {
	release := readArchive(t, "testdata/released.txtar")
	baseline := filepath.Join(t.TempDir(), "released.txt")
	text, err := declareModule(writeModule(t, release))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(baseline, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cases, err := filepath.Glob("testdata/cases/*.txtar")
	if err != nil || len(cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, file := range cases {
		t.Run(filepath.Base(file), func(t *testing.T) {
			change := readArchive(t, file)
			var got strings.Builder
			if err := run([]string{writeModule(t, release, change), baseline}); err != nil {
				for line := range strings.Lines(err.Error()) {
					if message, ok := strings.CutPrefix(line, "\t"); ok {
						got.WriteString(message)
					}
				}
				if got.Len() == 0 {
					t.Fatal(err)
				}
			}
			if got.String() != string(change.Comment) {
				t.Errorf("got:\n%swant:\n%s", &got, change.Comment)
			}
		})
	}
}

func readArchive(t *testing.T, file string) *txtar.Archive {
	t.Helper()
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

// writeModule leaves out a file that the last archive to name it has empty.
func writeModule(t *testing.T, archives ...*txtar.Archive) string {
	t.Helper()
	latest := map[string]txtar.File{}
	for _, archive := range archives {
		for _, file := range archive.Files {
			latest[file.Name] = file
		}
	}
	var merged txtar.Archive
	for _, file := range latest {
		if len(file.Data) > 0 {
			merged.Files = append(merged.Files, file)
		}
	}
	dir := t.TempDir()
	files, err := txtar.FS(&merged)
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
