package policyfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/rowfilter"
	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

// decoder reads a policy file's tree. It carries on after a fault, so that one
// attempt reports them all.
type decoder struct {
	getenv func(string) string
	// urls holds each database's url before expansion.
	urls   map[string]string
	faults []fault
	// conditions has the row filters that parse, by their text, as profiles inherit them.
	conditions map[string]rowfilter.Condition
}

type fault struct {
	line    int
	message string
}

func (d *decoder) fail(n yamltree.Node, format string, args ...any) {
	d.faults = append(d.faults, fault{n.Line, fmt.Sprintf(format, args...)})
}

func (d *decoder) err() error {
	slices.SortStableFunc(d.faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	reported := map[fault]bool{} // each profile meets the faults of the sections that it inherits
	for _, f := range d.faults {
		if !reported[f] {
			errs = append(errs, fmt.Errorf("line %d: %s", f.line, f.message))
		}
		reported[f] = true
	}
	return errors.Join(errs...)
}

func (d *decoder) unknown(n yamltree.Node, known ...string) {
	d.fail(n, "unknown key `%s`; the keys here are %s", n.Key, strings.Join(known, ", "))
}

// mapping takes a key with nothing under it for an empty mapping.
func (d *decoder) mapping(n yamltree.Node) yamltree.Mapping {
	mapping, ok := n.Value.(yamltree.Mapping)
	if !ok && n.Value != nil {
		d.fail(n, "`%s` must be a mapping of keys to values", n.Key)
	}
	return mapping
}

// list takes a key with nothing under it for an empty list.
func (d *decoder) list(n yamltree.Node, example string) yamltree.List {
	items, ok := n.Value.(yamltree.List)
	if !ok && n.Value != nil {
		d.fail(n, "`%s` must be a list, such as %s", n.Key, example)
	}
	return items
}

func (d *decoder) boolean(n yamltree.Node) bool {
	value, ok := n.Value.(bool)
	if !ok {
		d.fail(n, "`%s` must be true or false", n.Key)
	}
	return value
}

// positive stops at the largest timeout that Postgres accepts.
func (d *decoder) positive(n yamltree.Node) int {
	value, _ := n.Value.(uint64)
	if value == 0 || value > math.MaxInt32 {
		d.fail(n, "`%s` must be a whole number from 1 to %d", n.Key, math.MaxInt32)
		return 0
	}
	return int(value)
}

func (d *decoder) level(n yamltree.Node) Level {
	text, _ := n.Value.(string)
	level := Level(text)
	if level != Deny && level != Read && level != ReadWrite {
		d.fail(n, "the level of `%s` must be deny, read or read_write", n.Key)
	}
	return level
}
