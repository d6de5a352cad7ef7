package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// incompatibleChanges compares two texts of declareModule. What they import is
// found through the module in dir.
func incompatibleChanges(dir, released, current string) ([]string, error) {
	before, err := typeCheck(dir, released)
	if err != nil {
		return nil, fmt.Errorf("the released API: %w", err)
	}
	after, err := typeCheck(dir, current)
	if err != nil {
		return nil, fmt.Errorf("the present API: %w", err)
	}
	var messages []string
	for _, change := range apidiff.Changes(before, after).Changes {
		if !change.Compatible {
			messages = append(messages, change.Message)
		}
	}
	return messages, nil
}

func typeCheck(dir, declarations string) (*types.Package, error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", declarations, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, spec := range file.Imports {
		paths = append(paths, strings.Trim(spec.Path.Value, `"`))
	}
	var imported importer
	if len(paths) > 0 {
		if imported, err = load(dir, paths...); err != nil {
			return nil, err
		}
	}
	config := types.Config{Importer: imported, IgnoreFuncBodies: true}
	return config.Check("api", fset, []*ast.File{file}, nil)
}

// An importer holds loaded packages by their import path.
type importer map[string]*packages.Package

func (i importer) Import(path string) (*types.Package, error) { return i[path].Types, nil }

func load(dir string, patterns ...string) (importer, error) {
	list, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, patterns...)
	loaded := importer{}
	for _, pkg := range list {
		loaded[pkg.PkgPath] = pkg
		for _, e := range pkg.Errors {
			err = errors.Join(err, e)
		}
	}
	return loaded, err
}
