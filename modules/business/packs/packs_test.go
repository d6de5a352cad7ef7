package packs_test

import (
	"testing"

	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/packs"
)

func TestLoad(t *testing.T) {
	var files []manifest.File
	for id, text := range packs.Files() {
		files = append(files, manifest.File{Name: id, Text: text})
	}
	if _, err := manifest.Load(files); err != nil {
		t.Fatal(err)
	}
}
