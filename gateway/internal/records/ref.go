package records

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

const (
	// maxChoices is the longest list to choose a ref from. Past it, a name is typed.
	maxChoices = 100
	maxMatches = 10
)

var idShape = regexp.MustCompile(`^[0-9A-HJKMNP-TV-Z]{26}$`)

// refID takes an id, or the address of a record.
func refID(typed string) string { return path.Base(strings.TrimSpace(typed)) }

// addRefChoices lets the inputs of one ref field be chosen by name. Those whose
// target the person can't read are left to take its address.
func (cl *Client) addRefChoices(ctx context.Context, f *Field, inputs []*Input) error {
	m := cl.Model(f.To)
	if m == nil {
		return nil
	}
	found, err := cl.find(ctx, m, arguments{"limit": maxChoices + 1, "names": true})
	if err != nil {
		return err
	}
	if len(found) <= maxChoices && !slices.ContainsFunc(inputs, func(in *Input) bool { return in.Typed != "" }) {
		all := m.choices(found)
		slices.SortStableFunc(all, func(a, b Choice) int { return strings.Compare(strings.ToLower(a.Label), strings.ToLower(b.Label)) })
		for _, in := range inputs {
			in.Choices = append([]Choice{}, all...)
			for i, c := range all {
				in.Choices[i].Chosen = c.Value == in.Value
				// Only namesakes need telling apart.
				if (i == 0 || all[i-1].Label != c.Label) && (i+1 == len(all) || all[i+1].Label != c.Label) {
					in.Choices[i].Detail = ""
				}
			}
			in.keepChoice(missingName)
		}
		return nil
	}
	chosen := make([]record, len(inputs))
	for i, in := range inputs {
		chosen[i] = record{f.Name: in.Value}
	}
	names, err := cl.names(ctx, []*Field{f}, chosen)
	for _, in := range inputs {
		in.ByName = true
		if name, ok := names[target{m.Name, in.Value}]; ok {
			in.Typed = name
		}
	}
	return err
}

// choices tells records apart by what they belong to, and where that won't do, by their values too.
func (m *Model) choices(found []record) (all []Choice) {
	alike := map[[2]string]int{}
	for _, r := range found {
		c := Choice{Value: r.id(), Label: m.name(r)}
		if !m.sharesNames() {
			c.Detail = strings.Join(m.ownerNames(r), nameSeparator)
		}
		all = append(all, c)
		alike[[2]string{c.Label, c.Detail}]++
	}
	fields := m.columns(m.Display)
	for i, c := range all {
		if c.Detail == "" {
			all[i].Detail = outline(fields, found[i])
		} else if alike[[2]string{c.Label, c.Detail}] > 1 {
			all[i].Detail += nameSeparator + outline(fields, found[i])
		}
	}
	return all
}

// outline is a record's first two values, and the end of its id.
func outline(fields []*Field, r record) string {
	var values []string
	for _, f := range fields {
		if f.Kind != recordapi.Ref && f.Kind != recordapi.Bool && r[f.Name] != nil && f.currency(r) != hiddenCurrency && len(values) < 2 {
			values = append(values, f.show(r))
		}
	}
	return strings.Join(append(values, "…"+r.shortID()), nameSeparator)
}

// resolve finds the record that a typed name stands for. Anything but one
// record with that whole name is for the person to settle.
func (cl *Client) resolve(ctx context.Context, in *Input) error {
	m := cl.Model(in.To)
	switch {
	case in.Typed == "" || in.Value != "" || m == nil:
		return nil
	case idShape.MatchString(refID(in.Typed)):
		in.Value = refID(in.Typed)
		return nil
	case !m.named():
		in.Error = "needs the link to the " + m.Noun() + ": open it, and copy its address"
		return nil
	}
	// Whole names come first, as the matches are sorted by name.
	args := arguments{"filter": []filter{{m.Display, "starts_with", in.Typed}}, "limit": maxMatches + 1, "names": true}
	if m.sharesNames() { // only a search looks in each part of such a name, and it sorts by none
		delete(args, "filter")
		args["text"] = strings.ReplaceAll(in.Typed, nameSeparator, " ")
	}
	found, err := cl.find(ctx, m, args)
	if _, refused := errors.AsType[*Refusal](err); err != nil && !refused {
		return err
	}
	whole := func(i int) bool { return i < len(found) && strings.EqualFold(m.name(found[i]), in.Typed) }
	switch {
	case whole(0) && !whole(1) && (len(found) == 1 || !m.sharesNames()):
		in.Value = found[0].id()
	case len(found) == 0:
		in.Error = "matches no " + m.Noun() + ": type how its name starts"
	case len(found) > maxMatches:
		in.Error, in.Matches = "matches more than these: choose one, type more of the name, or paste its link", m.choices(found[:maxMatches])
	default:
		in.Error, in.Matches = "needs a choice: pick the one that you mean", m.choices(found)
	}
	return nil
}
