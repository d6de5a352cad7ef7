package admin

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/registry"
)

// manifestName stands for a manifest from a form in the registry's errors.
const manifestName = "manifest"

type manifestPage struct {
	page.FormError
	Text   string
	Errors []manifestError
}

func (manifestPage) Template() string { return "manifest.html" }

// A manifestError quotes its line, as a text area shows no line numbers.
type manifestError struct {
	// Line is 0 for an error of the whole.
	Line          int
	Reason, Quote string
}

func editManifest(v *page.Visit) error {
	return v.Render(http.StatusOK, &manifestPage{Text: v.Field("manifest")})
}

// sentManifest is the uploaded file, or else the pasted text.
func sentManifest(v *page.Visit) (registry.Source, error) {
	text := v.Field("manifest")
	if content, chosen := v.Upload("file"); chosen {
		text = string(content)
	}
	if strings.TrimSpace(text) == "" {
		return registry.Source{}, page.NewError(http.StatusBadRequest, "Choose a file that holds a manifest, or paste one. It starts with [module].")
	}
	return registry.Source{Name: manifestName, Text: page.UnixLineEnds(text)}, nil
}

// manifestErrors reads the registry's "FILE:LINE: reason" lines.
func manifestErrors(source registry.Source, refusal error) (all []manifestError) {
	lines := strings.Split(source.Text, "\n")
	for text := range strings.SplitSeq(refusal.Error(), "\n") {
		e := manifestError{Reason: strings.TrimPrefix(text, source.Name+":")}
		number, reason, _ := strings.Cut(e.Reason, ":")
		if n, err := strconv.Atoi(number); err == nil && n >= 1 && n <= len(lines) {
			e = manifestError{n, reason, lines[n-1]}
		}
		all = append(all, e)
	}
	return all
}
