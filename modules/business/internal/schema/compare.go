package schema

import (
	"context"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// compare refuses what would lose a table or a column, or take over another
// module's, and names what becomes easier to read.
func (c *change) compare(context.Context) error {
	for _, t := range c.layout.Tables {
		switch m := c.set.Model(t.Name); {
		case m == nil && t.Owner == c.module.ID:
			c.refuse("the model %s is gone, and its records would be lost: %s, or a rename", t.Name, c.declare(model.Drop, t.Name, "", ""))
		case m == nil:
		case m.Module.ID != t.Owner:
			c.refuse("the model %s holds the kept data of the module %s: choose another name", t.Name, t.Owner)
		default:
			c.compareRights(m, t)
			for _, col := range t.Columns {
				c.compareColumn(m, col)
			}
		}
	}
	return nil
}

func (c *change) compareRights(m *model.Model, was *table) {
	var is table
	is.describe(m)
	if was.ReadGroup != is.ReadGroup {
		c.step("Let %s read %s, in place of %s.", is.ReadGroup, m.Name, was.ReadGroup)
	}
	if was.WriteGroup != is.WriteGroup {
		c.step("Let %s write %s, in place of %s.", is.WriteGroup, m.Name, was.WriteGroup)
	}
	for _, command := range was.Held {
		if !slices.Contains(is.Held, command) && (command == "create" || m.Action(command) != nil) {
			c.step("Weaken the protection of %s: %s no longer needs approval.", m.Name, command)
		}
	}
}

func (c *change) compareColumn(m *model.Model, col *column) {
	f := m.Field(col.Name)
	if f == nil {
		if col.Owner == c.module.ID {
			c.refuse("the field %s.%s is gone, and its values would be lost: %s, or a rename", m.Name, col.Name, c.declare(model.Drop, m.Name, col.Name, ""))
		}
		return
	}
	if f.Module.ID != col.Owner {
		c.refuse("the field %s holds the kept data of the module %s: choose another name", path(f), col.Owner)
		return
	}
	was, is := *col, *col
	is.describe(f)
	c.before[f] = &was
	if was.shape() != is.shape() {
		if !widens(was.Kind, is.Kind) {
			c.refuse("the field %s was %s and is now %s, so its values would be lost: %s, or rename the old field to keep them",
				path(f), was.shape(), is.shape(), c.declare(model.Drop, m.Name, f.Name, ""))
			return
		}
		c.step("Change %s from %s to %s.", path(f), was.Kind, is.Kind)
	}
	for _, option := range is.Options {
		if !slices.Contains(was.Options, option) {
			c.step("Add the option %q to %s.", option, path(f))
		}
	}
	for _, loss := range lostProtections(&was, &is) {
		c.step("Weaken the protection of %s: %s.", path(f), loss)
	}
}

func lostProtections(was, is *column) (losses []string) {
	if classRank(is.Class) < classRank(was.Class) {
		losses = append(losses, fmt.Sprintf("its class goes from %s to %s", was.Class, is.Class))
	}
	if was.Personal && !is.Personal {
		losses = append(losses, "it is no longer personal_data")
	}
	if was.Personal && is.Personal && is.Lookup && !was.Lookup {
		losses = append(losses, "agents can now test a guess of it, as it is a lookup")
	}
	if was.Untrusted && !is.Untrusted {
		losses = append(losses, "it is no longer untrusted")
	}
	if was.Group != "" && was.Group != is.Group {
		losses = append(losses, "it no longer needs the group "+was.Group)
	}
	return losses
}

func classRank(class model.Class) int {
	switch class {
	case model.Secret:
		return 3
	case model.Financial, model.ConfidentialHR, model.SpecialCategory:
		return 2
	case model.Internal:
		return 1
	}
	return 0
}
