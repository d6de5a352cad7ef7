// Package manifest reads the TOML files of business modules, checks them against
// each other, and links them into a model.Set. docs/modules.md has the format.
package manifest

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool/tomlfile"
	"github.com/gatehouse/gatehouse/modules/business/internal/expr"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// A File is one manifest. Its Name appears in errors.
type File struct{ Name, Text string }

// A loader has what the modules of one Load share.
type loader struct {
	set      *model.Set
	modules  map[string]*moduleLoader
	models   map[string]*model.Model
	compiler *expr.Compiler
	// triggers are those of every module so far, as one may add effects to another's rules.
	triggers []trigger
}

// Load needs the files of every module that one of them depends on, in any
// order. Its error has a line NAME:LINE: cause for each thing that is wrong.
func Load(files []File) (*model.Set, error) {
	models := map[string]*model.Model{}
	compiler, err := expr.NewCompiler(models)
	if err != nil {
		return nil, fmt.Errorf("set up expressions: %w", err)
	}
	l := &loader{set: &model.Set{Revision: revision(files), Settings: map[model.Setting]*model.Field{}}, modules: map[string]*moduleLoader{}, models: models, compiler: compiler}
	errs := make([]tomlfile.Errors, len(files))
	for i, file := range files {
		errs[i].File = file.Name
		if root := parse(file.Text, &errs[i]); root != nil {
			l.add(root)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(l.modules)) {
		l.modules[id].load()
	}
	for _, inFile := range errs {
		err = errors.Join(err, inFile.Err())
	}
	if err != nil {
		return nil, err
	}
	findCurrencies(l.set)
	addPlainTexts(l.set)
	return l.set, nil
}

func revision(files []File) string {
	hash := sha256.New()
	for _, file := range slices.SortedFunc(slices.Values(files), func(a, b File) int { return cmp.Compare(a.Text, b.Text) }) {
		fmt.Fprintf(hash, "%d:%s", len(file.Text), file.Text)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
