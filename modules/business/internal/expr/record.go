package expr

import (
	"cmp"
	"errors"
	"reflect"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// typePrefix keeps the names of types apart from the names of fields.
const typePrefix = "a record of "

func recordType(m *model.Model) *types.Type { return types.NewObjectType(typePrefix + m.Name) }

func fieldType(f *model.Field) *types.Type {
	switch f.Kind {
	case model.Number, model.Decimal, model.Money:
		return types.IntType
	case model.Bool:
		return types.BoolType
	case model.Ref:
		return recordType(f.To)
	}
	return types.StringType
}

// records shows models to CEL as struct types.
type records struct {
	types.Provider
	// inputs are those of actions, whose names no model can have.
	models, inputs map[string]*model.Model
}

func (p *records) model(typeName string) *model.Model {
	if name, ok := strings.CutPrefix(typeName, typePrefix); ok {
		return cmp.Or(p.models[name], p.inputs[name])
	}
	return nil
}

func (p *records) FindStructType(name string) (*types.Type, bool) {
	m := p.model(name)
	if m == nil {
		return nil, false
	}
	return types.NewTypeTypeWithParam(recordType(m)), true
}

func (p *records) FindStructFieldType(typeName, name string) (*types.FieldType, bool) {
	m := p.model(typeName)
	if m == nil || m.Field(name) == nil {
		return nil, false
	}
	f := m.Field(name)
	return &types.FieldType{
		Type: fieldType(f),
		IsSet: func(target any) bool {
			r, ok := target.(*record)
			if !ok {
				return false
			}
			// The evaluation keeps a failure to load.
			v, _ := r.stored(f)
			return v != nil
		},
		GetFrom: func(target any) (any, error) {
			r, ok := target.(*record)
			if !ok {
				return nil, errors.New("null has no fields")
			}
			return r.get(f)
		},
	}, true
}

// A record is the CEL value of a record, or of a ref to one. An empty ref is a
// record whose fields are all empty.
type record struct {
	evaluation *evaluation
	model      *model.Model
	id         string
	values     model.Record

	// via is the ref that leads here, while the values are not loaded.
	via *model.Field
}

// stored gives a field's Record value.
func (r *record) stored(f *model.Field) (any, error) {
	if r.via != nil {
		values, err := r.evaluation.Ref(r.via, r.id)
		if err != nil {
			r.evaluation.failure = err
			return nil, err
		}
		r.values, r.via = values, nil
	}
	return r.values[f.Name], nil
}

func (r *record) follow(f *model.Field) (*record, error) {
	v, err := r.stored(f)
	target := &record{evaluation: r.evaluation, model: f.To}
	if target.id, _ = v.(string); target.id != "" {
		target.via = f
	}
	return target, err
}

// get gives a field's CEL value. An empty one is the zero of its type.
func (r *record) get(f *model.Field) (ref.Val, error) {
	if f.Kind == model.Ref {
		return r.follow(f)
	}
	v, err := r.stored(f)
	switch f.Kind {
	case model.Number, model.Money:
		n, _ := v.(int64)
		return types.Int(n), err
	case model.Decimal:
		n, _ := v.(decimal.Value)
		return fromDecimal(n), err
	case model.Bool:
		return types.Bool(v == true), err
	}
	text, _ := v.(string)
	return types.String(text), err
}

func (r *record) Equal(other ref.Val) ref.Val {
	o, ok := other.(*record)
	return types.Bool(ok && o.id == r.id)
}

func (r *record) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("a record has no other form")
}

func (r *record) ConvertToType(ref.Type) ref.Val { return types.NewErr("a record has no other form") }
func (r *record) Type() ref.Type                 { return recordType(r.model) }
func (r *record) Value() any                     { return r }
