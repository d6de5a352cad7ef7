package console

import (
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/registry"
)

// manifestName stands for a manifest from a form in the registry's errors.
const manifestName = "manifest"

type manifestPage struct {
	formError
	Text   string
	Faults []manifestFault
}

// A manifestFault quotes its line, as a text area shows no line numbers.
type manifestFault struct {
	// Line is 0 for a fault of the whole.
	Line          int
	Reason, Quote string
}

func editManifest(v *visit) error {
	return v.render(http.StatusOK, "manage_manifest", &manifestPage{Text: v.field("manifest")})
}

// sentManifest is the uploaded file, or else the pasted text.
func (v *visit) sentManifest() (registry.Source, error) {
	text := v.field("manifest")
	if file, _, err := v.r.FormFile("file"); err == nil {
		defer func() { _ = file.Close() }() // it was only read
		content, err := io.ReadAll(file)
		if err != nil {
			return registry.Source{}, err
		}
		text = string(content)
	}
	if strings.TrimSpace(text) == "" {
		return registry.Source{}, problem(http.StatusBadRequest, "Choose a file that holds a manifest, or paste one. It starts with [module].")
	}
	return registry.Source{Name: manifestName, Text: unixLines(text)}, nil
}

// faultsOf reads the registry's "FILE:LINE: reason" lines.
func faultsOf(source registry.Source, refusal error) (faults []manifestFault) {
	lines := strings.Split(source.Text, "\n")
	for text := range strings.SplitSeq(refusal.Error(), "\n") {
		fault := manifestFault{Reason: strings.TrimPrefix(text, source.Name+":")}
		number, reason, _ := strings.Cut(fault.Reason, ":")
		if n, err := strconv.Atoi(number); err == nil && n >= 1 && n <= len(lines) {
			fault = manifestFault{n, reason, lines[n-1]}
		}
		faults = append(faults, fault)
	}
	return faults
}
