package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"strings"
	"text/template"

	"github.com/pressly/goose/v3"
)

// A migration is one SQL file for both engines: a template whose dot is a
// migrationDialect. A released one is never edited.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// A migrationDialect adds the words that only migrations need.
type migrationDialect struct{ Dialect }

// RowID is the column type for a 64-bit primary key. SQLite stores rows by it
// only under the name INTEGER, which has 32 bits on Postgres.
func (d migrationDialect) RowID() string {
	if d.Dialect == Postgres {
		return "BIGINT"
	}
	return "INTEGER"
}

// Clustered ends a CREATE TABLE whose rows are read in long runs of their
// primary key. SQLite then stores them in that order.
func (d migrationDialect) Clustered() string {
	if d.Dialect == SQLite {
		return " WITHOUT ROWID"
	}
	return ""
}

func (e engine) migrate(ctx context.Context) error {
	migrations, err := e.migrations()
	if err != nil {
		return err
	}
	dialect := goose.DialectSQLite3
	if e.dialect == Postgres {
		dialect = goose.DialectPostgres
	}
	provider, err := goose.NewProvider(dialect, e.writer, nil,
		goose.WithGoMigrations(migrations...), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return fmt.Errorf("load migrations: %w", err)
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("open the store: %w", err)
	}
	if current > known {
		return newerFormatError("store", current, known)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the store: %w", err)
	}
	return nil
}

func (e engine) migrations() ([]*goose.Migration, error) {
	files, err := template.ParseFS(migrationFiles, "migrations/*.sql")
	if err != nil {
		return nil, fmt.Errorf("load migrations: %w", err)
	}
	var migrations []*goose.Migration
	for _, file := range files.Templates() {
		version, err := goose.NumericComponent(file.Name())
		if err != nil {
			return nil, fmt.Errorf("migration %s: %w", file.Name(), err)
		}
		var script strings.Builder
		if err := file.Execute(&script, migrationDialect{e.dialect}); err != nil {
			return nil, fmt.Errorf("migration %s: %w", file.Name(), err)
		}
		up := &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, script.String())
			return err
		}}
		migrations = append(migrations, goose.NewGoMigration(version, up, nil))
	}
	return migrations, nil
}
