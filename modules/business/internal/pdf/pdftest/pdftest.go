// Package pdftest reads a PDF back with Poppler's pdftotext, for tests.
package pdftest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Read gives pdftotext's output with an option, and fails the test on any complaint
// about the file. It keeps a copy in GATEHOUSE_TEST_SCREENSHOTS, if that is set.
func Read(t testing.TB, file []byte, option string) string {
	t.Helper()
	if dir := os.Getenv("GATEHOUSE_TEST_SCREENSHOTS"); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, strings.ReplaceAll(t.Name(), "/", "-")+".pdf"), file, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "pdftotext", option, "-enc", "UTF-8", "-", "-")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(file), &complaints
	out, err := cmd.Output()
	if err != nil || complaints.Len() > 0 {
		t.Fatalf("pdftotext, which `.ci/need pdftotext` installs: %v %s", err, &complaints)
	}
	return string(out)
}

// Pages gives the text of each page, row by row, with single spaces and without
// the marks that pdftotext puts around right-to-left text.
func Pages(t testing.TB, file []byte) []string {
	t.Helper()
	text := strings.NewReplacer("\u202A", "", "\u202B", "", "\u202C", "").Replace(Read(t, file, "-layout"))
	pages := strings.Split(strings.TrimSuffix(text, "\f"), "\f")
	for i, page := range pages {
		pages[i] = strings.Join(strings.Fields(page), " ")
	}
	return pages
}

// Text is all Pages.
func Text(t testing.TB, file []byte) string {
	t.Helper()
	return strings.Join(Pages(t, file), "\n")
}
