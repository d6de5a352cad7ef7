package manifest

import (
	"strconv"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// isProtected reports whether some reader of the record doesn't get f in clear.
func isProtected(f *model.Field) bool { return f.Personal || f.Class.Withheld() || f.Group != "" }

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
