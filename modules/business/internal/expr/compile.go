// Package expr compiles the expressions of manifests. They are CEL, cut down to
// exact values: numbers, text, booleans, records and lists of them.
package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// The limits on one expression.
const (
	maxLength = 2_000
	maxDepth  = 32
	maxCost   = 1_000_000
)

// The variables beside a record's fields.
const (
	selfVar     = "self"
	linesVar    = "lines"
	lineVar     = "line"
	nowVar      = "__now"
	inputVar    = "input"
	currencyVar = "__currency"
	zoneVar     = "__zone"
)

// A Compiler serves one Load. It is not safe for concurrent use.
type Compiler struct {
	base    *cel.Env
	records *records
	envs    map[envKey]*cel.Env
}

// A Scope says what an expression may name.
type Scope struct {
	Model *model.Model

	// Line says that one line of the record is in hand.
	Line bool
	// Inputs are those of an action. They hide a field named input.
	Inputs *model.Model
}

// An envKey counts the fields and the models, as a later module may add some.
type envKey struct {
	Scope
	fields, models int
}

// A Compiled is an expression with what it reads.
type Compiled struct {
	*model.Expr

	// Own has the fields that it reads of the record itself. Follows says that it
	// reads other records through refs.
	Own     []*model.Field
	Follows bool

	clock, lines bool
}

// NewCompiler takes the models by name. More may be added to the map later.
func NewCompiler(models map[string]*model.Model) (*Compiler, error) {
	registry, err := types.NewRegistry()
	if err != nil {
		return nil, err
	}
	records := &records{Provider: registry, models: models, inputs: map[string]*model.Model{}}
	base, err := cel.NewEnv(append(functions(),
		cel.CustomTypeProvider(records),
		cel.EagerlyValidateDeclarations(true),
		cel.ParserExpressionSizeLimit(maxLength),
		cel.ParserRecursionLimit(maxDepth),
		cel.ASTValidators(cel.ValidateRegexLiterals()),
		cel.Variable(nowVar, cel.StringType),
		cel.Variable(currencyVar, cel.StringType),
		cel.Variable(zoneVar, cel.StringType),
	)...)
	return &Compiler{base: base, records: records, envs: map[envKey]*cel.Env{}}, err
}

// Compile checks source as a value for target. A nil target asks for a condition.
func (c *Compiler) Compile(author *model.Module, source string, scope Scope, target *model.Field) (*Compiled, error) {
	if target == nil {
		target = &model.Field{Kind: model.Bool}
	}
	env, err := c.env(scope)
	if err != nil {
		return nil, err
	}
	checked, issues := env.Parse(source)
	if issues.Err() == nil {
		if err := readFractions(checked.NativeRep(), source); err != nil {
			return nil, err
		}
		checked, issues = env.Check(checked)
	}
	if issues.Err() != nil {
		var causes []string
		for _, issue := range issues.Errors() {
			causes = append(causes, strings.TrimSuffix(issue.Message, " (in container '')"))
		}
		return nil, errors.New(strings.Join(causes, "; "))
	}
	tree := &tree{AST: checked.NativeRep(), model: scope.Model, inputs: scope.Inputs, records: c.records}
	compiled, reads, err := tree.inspect()
	if err != nil {
		return nil, err
	}
	if got, want := checked.OutputType(), fieldType(target); !got.IsExactType(want) && !got.IsExactType(cel.NullType) {
		return nil, fmt.Errorf("it gives %s, where %s is needed", got, want)
	}
	if err := tree.checkLiterals(tree.Expr(), target); err != nil {
		return nil, err
	}
	run := tree.copier(tree.Expr())
	if run == nil {
		tree.useExactOperators(author, target)
		program, err := env.Program(checked, cel.CostLimit(maxCost))
		if err != nil {
			return nil, err
		}
		run = func(f *evaluation) (any, error) { return f.run(program) }
	}
	compiled.Expr = model.NewExpr(reads, func(env model.Env) (any, error) {
		v, err := run(&evaluation{Env: env, tree: tree})
		if err == nil {
			v, err = forField(target, v)
		}
		if err != nil {
			return nil, err
		}
		return target.Parse(v)
	})
	compiled.Source, compiled.Clock, compiled.Lines = source, compiled.clock, compiled.lines
	return compiled, nil
}

func (c *Compiler) env(scope Scope) (*cel.Env, error) {
	m := scope.Model
	key := envKey{scope, len(m.Fields), len(c.records.models)}
	if env := c.envs[key]; env != nil {
		return env, nil
	}
	variables := []cel.EnvOption{cel.Variable(selfVar, recordType(m))}
	for _, fields := range [][]*model.Field{m.System, m.Fields} {
		for _, f := range fields {
			if f.Name != inputVar || scope.Inputs == nil {
				variables = append(variables, cel.Variable(f.Name, fieldType(f)))
			}
		}
	}
	if scope.Inputs != nil {
		c.records.inputs[scope.Inputs.Name] = scope.Inputs
		variables = append(variables, cel.Variable(inputVar, recordType(scope.Inputs)))
	}
	for name, single := range c.records.models {
		if single.Single && m.Field(name) == nil && !slices.Contains([]string{selfVar, linesVar, lineVar, inputVar}, name) {
			variables = append(variables, cel.Variable(name, recordType(single)))
		}
	}
	if m.Lines != nil {
		variables = append(variables, cel.Variable(linesVar, cel.ListType(recordType(m.Lines))))
		if scope.Line {
			variables = append(variables, cel.Variable(lineVar, recordType(m.Lines)))
		}
	}
	env, err := c.base.Extend(variables...)
	c.envs[key] = env
	return env, err
}
