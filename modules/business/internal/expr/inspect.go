package expr

import (
	"errors"
	"fmt"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// A tree is a type-checked expression over the records of a model.
type tree struct {
	*ast.AST
	model   *model.Model
	inputs  *model.Model
	records *records
}

// variable gives the record's field that a bare name stands for, or nil.
func (t *tree) variable(name string) *model.Field {
	if name == inputVar && t.inputs != nil {
		return nil
	}
	return t.model.Field(name)
}

// inspect finds every field that the expression reads. The list is complete
// because values of unknown type are refused.
func (t *tree) inspect() (c *Compiled, reads []*model.Field, err error) {
	c = &Compiled{}
	ast.PostOrderVisit(t.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if err == nil {
			err = t.checkNode(e)
		}
		c.lines = c.lines || e.AsIdent() == linesVar
		c.clock = c.clock || e.AsIdent() == nowVar
		f := t.field(e)
		if f == nil {
			return
		}
		if !slices.Contains(reads, f) {
			reads = append(reads, f)
		}
		switch operand := e.AsSelect().Operand(); {
		case e.Kind() == ast.IdentKind || operand.AsIdent() == selfVar:
			c.Own = append(c.Own, f)
		case t.field(operand) != nil || f.Model != t.model.Lines:
			c.Follows = true
		}
	}))
	return c, reads, err
}

func (t *tree) checkNode(e ast.Expr) error {
	switch t.GetType(e.ID()).Kind() {
	case types.IntKind, types.StringKind, types.BoolKind, types.NullTypeKind, types.ListKind, types.MapKind, types.StructKind:
	case types.DoubleKind:
		return errors.New("a double is not exact; leave the number as it is")
	default:
		return fmt.Errorf("values of type %s can't be used", t.GetType(e.ID()))
	}
	switch e.Kind() {
	case ast.StructKind:
		return errors.New("an expression can't build a record; use an effect")
	case ast.ComprehensionKind:
		name := e.AsComprehension().IterVar()
		if t.model.Field(name) != nil || name == selfVar || name == linesVar || name == inputVar && t.inputs != nil {
			return fmt.Errorf("the variable `%s` hides another; rename it", name)
		}
	case ast.CallKind:
		switch call := e.AsCall(); call.FunctionName() {
		case operators.Equals, operators.NotEquals, operators.In:
			if f := t.field(call.Args()[0]); f != nil && f.Kind == model.Select {
				return t.checkLiterals(call.Args()[1], f)
			}
		}
	}
	return nil
}

// field gives the field that e names, or nil.
func (t *tree) field(e ast.Expr) *model.Field {
	switch e.Kind() {
	case ast.IdentKind:
		return t.variable(e.AsIdent())
	case ast.SelectKind:
		if m := t.records.model(t.GetType(e.AsSelect().Operand().ID()).TypeName()); m != nil {
			return m.Field(e.AsSelect().FieldName())
		}
	}
	return nil
}

// checkLiterals refuses texts in e that f could never hold, such as a misspelt option.
func (t *tree) checkLiterals(e ast.Expr, f *model.Field) error {
	var parts []ast.Expr
	switch {
	case e.Kind() == ast.ListKind:
		parts = e.AsList().Elements()
	case e.AsCall().FunctionName() == operators.Conditional:
		parts = e.AsCall().Args()[1:]
	}
	for _, part := range parts {
		if err := t.checkLiterals(part, f); err != nil {
			return err
		}
	}
	if text, ok := e.AsLiteral().(types.String); ok {
		if _, err := f.Parse(string(text)); err != nil {
			return fmt.Errorf("%q does not suit `%s`, which %w", text, f.Name, err)
		}
	}
	return nil
}

// copier evaluates an expression that only names a field, so that an empty value
// stays empty. It gives nil for any other expression.
func (t *tree) copier(e ast.Expr) func(*evaluation) (any, error) {
	var path []*model.Field
	for e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() && t.field(e) != nil {
		path = slices.Insert(path, 0, t.field(e))
		e = e.AsSelect().Operand()
	}
	root := e.AsIdent()
	if f := t.variable(root); f != nil {
		path, root = slices.Insert(path, 0, f), selfVar
	}
	if len(path) == 0 || root == "" {
		return nil
	}
	return func(f *evaluation) (any, error) {
		r := f.root(root)
		if f.failure != nil {
			return nil, f.failure
		}
		for _, ref := range path[:len(path)-1] {
			var err error
			if r, err = r.follow(ref); err != nil {
				return nil, err
			}
		}
		return r.stored(path[len(path)-1])
	}
}
