package bundled_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/gatehouse/gatehouse/modules/business/internal/bundled"
	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
)

func TestEveryTextHasAWordingForPeople(t *testing.T) {
	var files []manifest.File
	for id, text := range bundled.Files() {
		files = append(files, manifest.File{Name: id, Text: text})
	}
	set, err := manifest.Load(files)
	if err != nil {
		t.Fatal(err)
	}
	plain := map[string]string{}
	for _, m := range set.Models() {
		plain[m.Module.Description], plain[m.Description] = m.Module.PlainDescription, m.PlainDescription
		asserts := slices.Concat(m.Asserts, m.OnCreate.Asserts)
		for _, f := range m.Fields {
			plain[f.Description] = f.PlainDescription
		}
		for _, a := range m.Actions {
			plain[a.Description], asserts = a.PlainDescription, append(asserts, a.Asserts...)
			for _, f := range a.InputFields() {
				plain[f.Description] = f.PlainDescription
			}
		}
		for _, a := range asserts {
			plain[a.Message] = a.PlainMessage
		}
	}
	forAgents := regexp.MustCompile("(?i)[_`]|minor|cents|1250|basis|1900|\\bid\\b")
	for text, got := range plain {
		if got == "" || forAgents.MatchString(got) {
			t.Errorf("people read %q for %q", got, text)
		}
	}
	for text, want := range map[string]string{
		"can't be more than is due; see the invoice's due_minor":                            "can't be more than is due; see the invoice's “Due”",
		"Amount in minor units of the invoice's currency. At most the invoice's due_minor.": "Amount. At most the invoice's “Due”.",
		"A line of a sale order. It is easiest to give these as `lines` of the sale_order.": "A line of a sale order. It is easiest to give these as lines of the sale order.",
	} {
		if plain[text] != want {
			t.Errorf("people read %q for %q, want %q", plain[text], text, want)
		}
	}
}
