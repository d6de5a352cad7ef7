package schema

import (
	"context"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// widens reports whether every value of one kind is a value of the other.
func widens(from, to model.Kind) bool {
	return from == model.Number && to == model.Decimal ||
		(from == model.Text || from == model.Select || from == model.Sequence) && (to == model.Text || to == model.Longtext)
}

// toDecimal replaces the column of a number field, as SQLite can't change a column's type.
func (c *change) toDecimal(ctx context.Context, t *table, col *column, f *model.Field) error {
	const old = `"__number"`
	var statements []string
	for _, name := range col.Indexes {
		statements = append(statements, `DROP INDEX `+name)
	}
	col.Indexes = nil
	alter := `ALTER TABLE ` + t.quoted()
	return c.exec(ctx, append(statements,
		alter+` RENAME COLUMN `+f.Column()+` TO `+old,
		alter+` ADD COLUMN `+c.definition(f),
		`UPDATE `+t.quoted()+` SET `+f.Column()+` = `+decimal.ColumnOf(old)+` WHERE `+old+` IS NOT NULL`,
		alter+` DROP COLUMN `+old)...)
}
