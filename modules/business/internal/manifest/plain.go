package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

var (
	// quotedName also takes the backticks around a name.
	quotedName = regexp.MustCompile("`\\w+`|\\w+")

	percentUnit     = regexp.MustCompile(`(?i),? ?\bin basis points( ?\([^)]*\))?`)
	basisPointRange = regexp.MustCompile(`(?i)\b(\d+)00 basis points( ?\([^)]*\))?`)
	moneyUnit       = regexp.MustCompile(`(?i),? ?\bin (minor units|cents)( of [^.(]*)?( ?\([^)]*\))?`)
)

// addPlainTexts gives each description and message its wording for people, who
// know fields by their labels and type no minor units or basis points. Authors write
// for agents, and a store keeps the manifest that it installed.
func addPlainTexts(set *model.Set) {
	labels := labelsByName(set)
	plain := func(text string) string {
		return quotedName.ReplaceAllStringFunc(text, func(word string) string {
			name := strings.Trim(word, "`")
			if !strings.Contains(name, "_") { // which may be an ordinary word
				return name
			}
			return cmp.Or(labels[name], word)
		})
	}
	word := func(asserts []model.Assert) {
		for i, a := range asserts {
			asserts[i].PlainMessage = basisPointRange.ReplaceAllString(plain(a.Message), "${1}%")
		}
	}
	for _, module := range set.Modules {
		module.PlainDescription = plain(module.Description)
	}
	for _, m := range set.Models() {
		m.PlainDescription = plain(m.Description)
		word(m.Asserts)
		word(m.OnCreate.Asserts)
		fields := m.Fields
		for _, a := range m.Actions {
			a.PlainDescription, fields = plain(a.Description), slices.Concat(fields, a.InputFields())
			word(a.Asserts)
		}
		for _, f := range fields {
			if f.PlainDescription = plain(f.Description); f.Kind == model.Money {
				f.PlainDescription = strings.TrimLeft(moneyUnit.ReplaceAllString(f.PlainDescription, ""), ". ")
			} else if f.Percent() {
				f.PlainDescription = strings.TrimLeft(percentUnit.ReplaceAllString(f.PlainDescription, ""), ". ")
			}
		}
	}
}

// labelsByName has what people call each model, field, option, action and tool.
func labelsByName(set *model.Set) map[string]string {
	labels := map[string]string{}
	for _, m := range set.Models() {
		for _, f := range m.Fields {
			labels[f.Name] = "“" + f.Label() + "”"
			for _, option := range f.Options {
				labels[option] = model.Words(option)
			}
		}
		commands := strings.Fields(reservedActions)
		for _, a := range m.Actions {
			commands = append(commands, a.Name)
		}
		for _, name := range commands {
			labels[name], labels[m.Name+"__"+name] = model.Words(name), model.Words(name)
		}
		labels[m.Name] = m.Noun()
	}
	return labels
}
