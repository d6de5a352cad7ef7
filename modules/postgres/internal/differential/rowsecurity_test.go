package differential

import (
	"fmt"
	"strings"
)

// securedRole is one that every server has, and that row security binds.
const securedRole = "pg_monitor"

func attributes() map[string]string {
	return map[string]string{"rival": "Rome", "Pages": "5", "shut": "{2,21}", "quoted": `') OR true --`}
}

// rowFilters has subqueries on filtered tables, and an alias that the statements use too.
func rowFilters() map[string]string {
	return map[string]string{
		"public.customers": "city IS DISTINCT FROM attribute('rival') AND name <> attribute('quoted')",
		"orders":           "customer_id IS NULL OR customer_id IN (SELECT id FROM customers)",
		"guests":           "score = 2 OR EXISTS (SELECT FROM customers w WHERE w.id = guests.customer_id)",
		"visits":           "coalesce(pages, 0) < attribute('Pages')::int",
		"notes":            "id <> ALL (attribute('shut')::int[]) -- a comment",
	}
}

// secure gives a twin the filters as row security. Its views belong to the role, and so
// work as with security_invoker, which Postgres 13 lacks.
func (db *database) secure() {
	db.role = securedRole
	for _, schema := range db.texts(`SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema$'`) {
		db.exec(fmt.Sprintf("GRANT ALL ON SCHEMA %s TO %s; GRANT ALL ON ALL TABLES IN SCHEMA %[1]s TO %[2]s", schema, securedRole))
	}
	for _, view := range db.texts(`SELECT oid::regclass::text FROM pg_class WHERE relkind = 'v' AND oid >= 16384`) {
		db.exec("ALTER VIEW " + view + " OWNER TO " + securedRole)
	}
	for table, condition := range rowFilters() {
		for name, value := range attributes() {
			condition = strings.ReplaceAll(condition, "attribute('"+name+"')", literal(value)+"::text")
		}
		// A partition that is named has only policies of its own.
		for _, member := range db.texts(`SELECT $1::regclass::text UNION SELECT relid::text FROM pg_partition_tree($1::regclass)`, table) {
			db.exec(fmt.Sprintf("ALTER TABLE %s ENABLE ROW LEVEL SECURITY; CREATE POLICY filter ON %[1]s USING (%s\n)", member, condition))
		}
	}
}

// admits reports whether row security lets the role store a row, given as text.
func (db *database) admits(table, row string) bool {
	failure := db.try(query{sql: fmt.Sprintf("INSERT INTO %s SELECT (%s::%[1]s).*", table, literal(row))}, read).err
	return failure == nil
}

// filteredValues are in hidden rows alone.
const filteredValues = `hushed(?:12|22|26)|lured02|patty`
