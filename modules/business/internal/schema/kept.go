package schema

import (
	"context"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// KeptRefs lists the ref columns that uninstalled modules have left, to models of the set.
// Each has a stand-in for its Module, and one for its Model with no other field but the id.
func KeptRefs(ctx context.Context, tx *store.Tx, set *model.Set) (refs []*model.Field, err error) {
	l, err := parseLayout(tx.Setting(ctx, layoutSetting))
	if err != nil {
		return nil, err
	}
	for _, t := range l.Tables {
		for _, col := range t.Columns {
			to, installed := set.Model(col.To), set.Model(t.Name)
			if to == nil || installed != nil && installed.Field(col.Name) != nil {
				continue
			}
			m := &model.Model{Name: t.Name, Revision: set.Revision}
			f := &model.Field{Name: col.Name, Model: m, Module: &model.Module{ID: col.Owner}, Kind: model.Ref, To: to}
			m.Fields, m.System = []*model.Field{f}, []*model.Field{{Name: model.ID, Model: m, Kind: model.Text}}
			refs = append(refs, f)
		}
	}
	return refs, nil
}
