package manifest

import "github.com/gatehouse/gatehouse/modules/business/internal/model"

// checkSingle refuses what could not hold for a record that is made at install.
func checkSingle(t *table, m *model.Model) {
	if !m.Single {
		return
	}
	t.forbid("does not go with `single`, whose record is made at install", "on_create")
	if m.Parent != nil || m.Lines != nil {
		t.fail("single", "a single model neither has lines nor is a line")
	}
}

func (ml *moduleLoader) readSetting(t *table, f *model.Field) {
	f.Provides = choice(t, "provides", model.CurrencySetting, model.TimeZoneSetting)
	switch other := ml.set.Settings[f.Provides]; {
	case f.Provides == "":
	case !f.Model.Single || f.Kind != model.Text || isProtected(f) || f.Untrusted:
		t.fail("provides", "`provides` is for a text field of a single model that is not masked, withheld, restricted or untrusted")
	case other != nil:
		t.fail("provides", "`%s.%s` already provides the %s", other.Model.Name, other.Name, f.Provides)
	default:
		ml.set.Settings[f.Provides] = f
	}
}
