// Package importstore is what the Import page keeps for a person: how they mapped
// their last files, and the rows that an import left out. Both are sealed.
package importstore

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/store"
)

// maxMappings is how many sets of columns are remembered for a person and a model.
const maxMappings = 10

// Imports are those of one person into one model.
type Imports struct {
	Store       *store.Store
	User, Model string
}

// The model comes first, as its name has no slash.
func (im Imports) settingName() string { return "import/" + im.Model + "/" + im.User }

// Mappings lists those that are remembered, the newest first.
func (im Imports) Mappings(ctx context.Context) ([]records.Mapping, error) {
	return decodeMappings(im.Store.Setting(ctx, im.settingName()))
}

// Remember replaces the mapping for the same columns.
func (im Imports) Remember(ctx context.Context, m records.Mapping) error {
	return im.Store.Write(ctx, func(tx *store.Tx) error {
		all, err := decodeMappings(tx.Setting(ctx, im.settingName()))
		if err != nil {
			return err
		}
		all = slices.Insert(slices.DeleteFunc(all, m.SameColumns), 0, m)
		encoded, err := json.Marshal(all[:min(len(all), maxMappings)])
		if err != nil {
			return err
		}
		return tx.SetSetting(ctx, im.settingName(), encoded)
	})
}

func decodeMappings(encoded []byte, err error) (all []records.Mapping, _ error) {
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &all)
	return all, err
}
