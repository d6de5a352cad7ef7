// Package model is what manifests declare, checked and linked: modules, their
// models, fields, actions and rules. Package manifest builds a Set, package schema
// adds how it is stored, and nothing changes it afterwards.
package model

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A Set is modules that work together.
type Set struct {
	// Modules has each module after those that it depends on.
	Modules []*Module

	// Revision differs between sets whose manifests differ.
	Revision string

	// Settings has the field that provides each, if one does.
	Settings map[Setting]*Field

	// Serial grows with each install or upgrade. Package schema sets it, with the
	// Serial and Rewrites of each field, and Kept.
	Serial int
}

// Models lists the models of every module.
func (s *Set) Models() []*Model {
	var all []*Model
	for _, module := range s.Modules {
		all = append(all, module.Models...)
	}
	return all
}

// Model returns nil for an unknown name.
func (s *Set) Model(name string) *Model {
	return find(s.Models(), func(m *Model) bool { return m.Name == name })
}

// Includes reports whether a holder of one group also holds the other.
func (s *Set) Includes(group, other string) bool {
	held := []string{group}
	for i := 0; i < len(held); i++ {
		for _, module := range s.Modules {
			for _, g := range module.Groups {
				if g.Name == held[i] {
					held = append(held, slices.DeleteFunc(slices.Clone(g.Includes), func(name string) bool { return slices.Contains(held, name) })...)
				}
			}
		}
	}
	return slices.Contains(held, other)
}

// A Module is one manifest.
type Module struct {
	ID, Version, Name, Description string

	// PlainDescription is Description for people, here and in the other types.
	PlainDescription string

	// Groups has every group that the module names, but for other modules' own.
	Groups     []tool.Group
	Models     []*Model
	Migrations []Migration
}

// A Migration lets an upgrade from below Version do what could lose data.
type Migration struct {
	Version string
	Op      MigrationOp

	// Model and Field are names in the version that is replaced. Field is empty
	// for a whole model.
	Model, Field string

	// From is the option that MapOption replaces. To is the new name or option,
	// or the value that Fill writes, as JSON would give it to Field.Parse.
	From string
	To   any
	// Value, in place of To, works out what Fill writes. It has today's names.
	Value *Expr

	Line int
}

// MigrationOp is the kind of a Migration.
type MigrationOp string

// The operations.
const (
	Rename    MigrationOp = "rename"
	Drop      MigrationOp = "drop"
	MapOption MigrationOp = "map_option"
	Fill      MigrationOp = "fill"
)

// A Model is a kind of record, kept in one table.
type Model struct {
	Set *Set
	// Revision is that of its Set.
	Revision string

	Name, Description, PlainDescription string
	Module                              *Module

	// A holder of WriteGroup may also read.
	ReadGroup, WriteGroup string

	// Fields has the declared ones, other modules' additions included. Computed
	// fields can be worked out in this order. System has id, created_at,
	// updated_at and version, which are ReadOnly.
	Fields, System []*Field
	Actions        []*Action

	// Kept has the columns of uninstalled modules. Their values go along in a
	// Record, so that the undo of a delete brings them back, and nobody gets them.
	Kept []*Field

	// Single says that it has exactly one record, made at install.
	Single bool

	// Display names a record for people. It may be nil.
	Display *Field

	// Lines is the model of a record's lines, whose Parent is the ref back.
	// Lines go with their record when it is deleted.
	Lines  *Model
	Parent *Field

	// While Frozen is true, only actions and effects change a record and its
	// lines, and it can't be deleted. It may be nil.
	Frozen *Expr

	// Asserts hold after every write of a record.
	Asserts []Assert

	// OnCreate applies to each new record. CreateApproval holds an agent's create.
	OnCreate       Rules
	CreateApproval bool

	// Documents, Reports and Erasures may come from other modules too.
	Documents []Document
	Reports   []Report
	Erasures  []Erasure

	// ReferencedBy lists the ref fields that point here.
	ReferencedBy []*Field

	Line int
}

// Field finds a declared or system field, or returns nil.
func (m *Model) Field(name string) *Field {
	named := func(f *Field) bool { return f.Name == name }
	if f := find(m.Fields, named); f != nil {
		return f
	}
	return find(m.System, named)
}

// Stored lists Fields and Kept.
func (m *Model) Stored() []*Field { return slices.Concat(m.Fields, m.Kept) }

// Owner is the model whose lines these are, or else the model itself.
func (m *Model) Owner() *Model {
	if m.Parent != nil {
		return m.Parent.To
	}
	return m
}

// GroupFor is the group that may run a command that writes.
func (m *Model) GroupFor(command string) string {
	if a := m.Action(command); a != nil {
		return a.Group
	}
	return m.WriteGroup
}

// Action returns nil for an unknown name.
func (m *Model) Action(name string) *Action {
	return find(m.Actions, func(a *Action) bool { return a.Name == name })
}

func find[T any](all []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}
