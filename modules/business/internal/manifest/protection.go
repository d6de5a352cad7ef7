package manifest

import (
	"slices"
	"strconv"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// isProtected reports whether some reader of the record doesn't get f in clear.
func isProtected(f *model.Field) bool { return f.Personal || f.Class.Withheld() || f.Group != "" }

// markErasure finds where a destructive action erases personal data: it gives a
// personal or erasable field a value that comes from no other field, or empties a
// withheld one. No key says so, as a store keeps its manifests as they were installed.
func markErasure(a *model.Action) {
	erases := func(set model.Assignment) bool {
		declared := func(f *model.Field) bool { return slices.Contains(f.Model.Fields, f) }
		if !a.Destructive || set.Value.Clock || slices.ContainsFunc(set.Value.Reads(), declared) {
			return false
		}
		v, err := set.Value.Eval(model.Env{})
		return set.Field.Personal || set.Field.Erasable() || set.Field.Class.Withheld() && v == nil && err == nil
	}
	a.Erases = slices.ContainsFunc(a.Set, erases)
	for i, e := range a.Effects {
		a.Effects[i].Erases = e.Via != nil && slices.ContainsFunc(e.Values, erases)
	}
}

// missingProtection says what target lacks to hold a value that is worked out
// from source, or gives "".
func missingProtection(source, target *model.Field) string {
	switch {
	case target.Class == model.Secret:
		return ""
	case source.Class == model.Secret, source.Class.Withheld() && !target.Class.Withheld():
		return "class = " + strconv.Quote(string(source.Class))
	case source.Personal && !target.Personal && !target.Class.Withheld():
		return "personal_data = true"
	case source.Personal && !source.Lookup && target.Lookup:
		return "lookup = false, or guesses could be tried against it"
	case source.Group != "" && target.Group != source.Group:
		return "group = " + strconv.Quote(source.Group)
	case source.Untrusted && !target.Untrusted:
		return "untrusted = true"
	}
	return ""
}
