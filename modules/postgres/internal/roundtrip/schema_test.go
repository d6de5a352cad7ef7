package roundtrip

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type column struct {
	name string
	valueType
	// constraints is the rest of its definition.
	constraints string
	// nth is SQL for its value in the nth row, if it is part of a key or refers to one.
	nth func(int) string
	// selfFilled says that its default draws on a sequence, the clock or chance.
	selfFilled bool
	// followers are generated from it, and referrers have a foreign key to it.
	followers, referrers []*column
}

// A table's columns each have a part to play, and all but number may be missing.
type table struct {
	name    string
	columns []*column
	unused  []string

	key, reference, data []*column
	// number is small, and what filters look at. place is unique.
	number, place *column
	// Triggers set these: to the time, to one more, and to the sum of a child's numbers.
	stamp, version, total *column

	parent   *table
	deferred bool
	// always says that its key is GENERATED ALWAYS.
	always bool

	// partitions, heir and view are names. renamed has the view's for the columns.
	partitions []string
	heir, view string
	renamed    map[*column]string
}

type schema struct {
	dice
	tables []*table
	// script creates and fills it.
	script []string
}

// Each schema has these. Writes read feed, and log triggers write to log.
const fixedTables = `CREATE TABLE feed (k int PRIMARY KEY, n int, at date DEFAULT '2020-01-01');
INSERT INTO feed VALUES (0, 1), (1, 3), (2, 2), (4, 0);
CREATE TABLE log (id serial, at timestamptz DEFAULT now(), what text)`

const seededRows = 5

func drawSchema(d dice) *schema {
	s := &schema{dice: d, script: []string{ownTypes, fixedTables}}
	names := []string{"orders", "t", "v", "c", "old", "new", "Order Lines", "w0", "user", `it's "x"`}
	for range 1 + d.below(3) + d.below(2) {
		s.addTable(take(d, &names))
	}
	for _, t := range s.tables {
		s.addTriggers(t)
	}
	for _, t := range s.tables {
		s.addView(t)
	}
	return s
}

func take(d dice, names *[]string) string {
	i := d.below(len(*names))
	name := (*names)[i]
	*names = slices.Delete(*names, i, i+1)
	return name
}

func (s *schema) run(format string, args ...any) {
	s.script = append(s.script, fmt.Sprintf(format, args...))
}

func (s *schema) addColumn(t *table, sql, constraints string) *column {
	c := &column{name: take(s.dice, &t.unused), valueType: valueType{sql: sql}, constraints: constraints}
	t.columns = append(t.columns, c)
	return c
}

func (s *schema) addTable(name string) {
	t := &table{name: name, unused: []string{
		"id", "name", "t", "v", "c", "old", "new", "v0", "x", "r", "fits", "Mixed Case", `a"b`, "select", "é", "a.b", "it's", "n", "value", "key",
	}}
	if keyed := slices.DeleteFunc(slices.Clone(s.tables), func(p *table) bool { return p.key == nil }); len(keyed) > 0 && !s.oneIn(5) {
		t.parent = pick(s.dice, keyed...)
	}
	s.addKey(t)
	if t.parent == nil && t.key != nil && s.oneIn(3) {
		t.parent = t
	}
	if t.parent != nil && t.reference == nil {
		s.addReference(t)
	}
	t.number = s.addColumn(t, "int", "NOT NULL DEFAULT 0")
	partitioned := s.oneIn(5)
	if !partitioned && s.oneIn(3) {
		t.place = s.addColumn(t, "int", pick(s.dice, "UNIQUE", "UNIQUE", "UNIQUE DEFERRABLE"))
	}
	for range 1 + s.below(3) {
		s.addData(t)
	}
	if s.oneIn(4) {
		from := pick(s.dice, append([]*column{t.number}, t.key...)...)
		from.followers = append(from.followers, s.addColumn(t, "text", fmt.Sprintf("GENERATED ALWAYS AS (md5(%s::text)) STORED", quote(from.name))))
	}
	s.create(t, partitioned)
	s.fill(t, t.name, seededRows)
	if !partitioned && !t.always && s.oneIn(6) {
		t.heir = t.name + " heir"
		s.run("CREATE TABLE %s (more text DEFAULT 'more') INHERITS (%s)", quote(t.heir), quote(t.name))
		s.fill(t, t.heir, 2)
	}
	s.addForeignKey(t)
	s.tables = append(s.tables, t)
}

func (s *schema) addKey(t *table) {
	add := func(sql, constraints string, nth func(int) string) {
		c := s.addColumn(t, sql, constraints)
		c.nth, c.selfFilled, t.key = nth, constraints != "" || sql == "serial", append(t.key, c)
	}
	text := func(n int) string { return literal(fmt.Sprintf(`k,"%d`, n)) }
	switch s.below(10) {
	case 0:
		add("int", "", strconv.Itoa)
	case 1:
		add("serial", "", strconv.Itoa)
	case 2:
		t.always = s.oneIn(2)
		add("int", "GENERATED "+map[bool]string{true: "ALWAYS", false: "BY DEFAULT"}[t.always]+" AS IDENTITY", strconv.Itoa)
	case 3:
		add("uuid", "DEFAULT gen_random_uuid()", func(n int) string { return fmt.Sprintf("'%032d'::uuid", n) })
	case 4:
		add("text", "", text)
	case 5:
		add("int", "", strconv.Itoa)
		add("text", "", func(n int) string { return text(n % 2) })
	case 6, 7:
		// The key of an order's line starts with that of its order.
		if t.parent != nil {
			s.addReference(t)
			t.key = slices.Clone(t.reference)
			add("int", "", strconv.Itoa)
		} else {
			add("serial", "", strconv.Itoa)
		}
	}
}

func (s *schema) addReference(t *table) {
	for _, to := range t.parent.key {
		c := s.addColumn(t, to.storedType(), "")
		c.nth = func(n int) string { return to.nth(1 + n/2%3) }
		to.referrers, t.reference = append(to.referrers, c), append(t.reference, c)
	}
}

func (c *column) storedType() string { return strings.Replace(c.sql, "serial", "int", 1) }

func (s *schema) addData(t *table) {
	c := s.addColumn(t, "", "")
	if c.valueType = pick(s.dice, valueTypes()...); c.varying != nil && s.oneIn(2) {
		c.constraints, c.selfFilled = "DEFAULT "+pick(s.dice, c.varying...), true
	} else if s.oneIn(3) {
		c.constraints = "DEFAULT " + literal(pick(s.dice, c.values...))
	}
	t.data = append(t.data, c)
}

func names(columns []*column) string {
	return join(columns, ", ", func(c *column) string { return quote(c.name) })
}

func join[T any](items []T, separator string, sql func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = sql(item)
	}
	return strings.Join(parts, separator)
}

func (s *schema) create(t *table, partitioned bool) {
	definition := join(t.columns, ", ", func(c *column) string { return quote(c.name) + " " + c.sql + " " + c.constraints })
	by := t.number
	if t.key != nil {
		definition, by = definition+", PRIMARY KEY ("+names(t.key)+")", t.key[0]
	}
	if !partitioned {
		s.run("CREATE TABLE %s (dropped int, %s)", quote(t.name), definition)
	} else {
		s.run("CREATE TABLE %s (dropped int, %s) PARTITION BY RANGE (%s)", quote(t.name), definition, quote(by.name))
	}
	s.run("ALTER TABLE %s DROP dropped", quote(t.name))
	if partitioned {
		t.partitions = []string{t.name + " low", t.name + " high"}
		bound := "3"
		if by.nth != nil {
			bound = by.nth(3)
		}
		s.run("CREATE TABLE %s PARTITION OF %s FOR VALUES FROM (MINVALUE) TO (%s)", quote(t.partitions[0]), quote(t.name), bound)
		s.run("CREATE TABLE %s PARTITION OF %s DEFAULT", quote(t.partitions[1]), quote(t.name))
	}
	// No filter and no given key tells one drawn number from another.
	if by.selfFilled && by.storedType() == "int" {
		s.run("ALTER SEQUENCE %s INCREMENT 10000 RESTART 10000", quote(t.name+"_"+by.name+"_seq"))
	}
}

// fill gives a table without a key twins.
func (s *schema) fill(t *table, name string, count int) {
	given := slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return strings.HasSuffix(c.constraints, "STORED") })
	var rows []string
	for n := 1; n <= count; n++ {
		rows = append(rows, "("+join(given, ", ", func(c *column) string {
			switch {
			case c.nth != nil:
				return c.nth(n)
			case c == t.place:
				return strconv.Itoa(count + 1 - n)
			case c == t.number:
				return strconv.Itoa(s.below(5))
			case s.oneIn(5) && c.sql != "grade":
				return "NULL"
			}
			return literal(pick(s.dice, c.values...))
		})+")")
	}
	if t.key == nil && t.place == nil {
		rows = append(rows, rows[0])
	}
	s.run("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE VALUES %s", quote(name), names(given), strings.Join(rows, ", "))
}

func (s *schema) addForeignKey(t *table) {
	if t.parent == nil {
		return
	}
	actions := []string{"CASCADE", "CASCADE", "CASCADE", "NO ACTION", "RESTRICT"}
	if !slices.Contains(t.key, t.reference[0]) {
		actions = append(actions, "SET NULL", "SET NULL", "SET DEFAULT")
		if s.oneIn(2) {
			s.run("ALTER TABLE %s %s", quote(t.name), join(t.reference, ", ", func(c *column) string { return "ALTER " + quote(c.name) + " SET DEFAULT " + c.nth(1) }))
		}
	}
	timing := ""
	if t.deferred = s.oneIn(3); t.deferred {
		timing = "DEFERRABLE INITIALLY DEFERRED"
	}
	s.run("ALTER TABLE %s ADD FOREIGN KEY (%s) REFERENCES %s ON DELETE %s ON UPDATE %s %s",
		quote(t.name), names(t.reference), quote(t.parent.name), pick(s.dice, actions...), pick(s.dice, actions...), timing)
}

func (s *schema) addTriggers(t *table) {
	extend := func(t *table, sql, constraints string) *column {
		c := s.addColumn(t, sql, constraints)
		s.run("ALTER TABLE %s ADD %s %s %s", quote(t.name), quote(c.name), sql, constraints)
		return c
	}
	trigger := func(name, when, body string) {
		name = quote(t.name + " " + name)
		s.run("CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN %s; RETURN NEW; END$$", name, body)
		s.run("CREATE TRIGGER %s %s ON %s FOR EACH ROW EXECUTE FUNCTION %[1]s()", name, when, quote(t.name))
	}
	if p := t.parent; p != nil && p != t && p.total == nil && s.oneIn(4) {
		p.total = extend(p, "int8", "NOT NULL DEFAULT 0")
		of := func(row string, columns []*column) string {
			return "(" + join(columns, ", ", func(c *column) string { return row + "." + quote(c.name) }) + ")"
		}
		sum := fmt.Sprintf("UPDATE ONLY %s AS up SET %s = (SELECT coalesce(sum(down.%s), 0) FROM ONLY %s AS down WHERE %s = %s)",
			quote(p.name), quote(p.total.name), quote(t.number.name), quote(t.name), of("down", t.reference), of("up", p.key))
		for _, partitioned := range []*table{p, t} {
			if partitioned.partitions != nil {
				sum = strings.Replace(sum, "ONLY "+quote(partitioned.name), quote(partitioned.name), 1)
			}
		}
		s.run("%s", sum)
		trigger("sum", "AFTER INSERT OR UPDATE OR DELETE", fmt.Sprintf("%s WHERE %s IN (%s, %s)", sum, of("up", p.key), of("OLD", t.reference), of("NEW", t.reference)))
	}
	if s.oneIn(3) {
		t.stamp = extend(t, pick(s.dice, "timestamptz", "timestamptz", "timestamp(0)", "date"), "DEFAULT '2020-01-01'")
		trigger("stamp", pick(s.dice, "BEFORE UPDATE", "BEFORE INSERT OR UPDATE"), "NEW."+quote(t.stamp.name)+" := "+pick(s.dice, "now()", "clock_timestamp()"))
	}
	if t.key != nil && s.oneIn(6) {
		t.version = extend(t, "int", "NOT NULL DEFAULT 1")
		trigger("version", "BEFORE UPDATE", fmt.Sprintf("NEW.%s := OLD.%[1]s + 1", quote(t.version.name)))
	}
	if s.oneIn(8) {
		trigger("log", pick(s.dice, "AFTER UPDATE", "AFTER INSERT OR DELETE", "AFTER INSERT OR UPDATE OR DELETE"), "INSERT INTO log (what) VALUES (TG_OP)")
	}
}

func (s *schema) addView(t *table) {
	if !s.oneIn(3) {
		return
	}
	t.view, t.renamed = t.name+" view", map[*column]string{}
	naming := s.below(3)
	for i, c := range t.columns {
		t.renamed[c] = []string{c.name, "its " + c.name, t.columns[(i+1)%len(t.columns)].name}[naming]
	}
	s.run("CREATE VIEW %s AS SELECT %s FROM %s AS base WHERE base.%s <> 4", quote(t.view),
		join(t.columns, ", ", func(c *column) string { return "base." + quote(c.name) + " AS " + quote(t.renamed[c]) }), quote(t.name), quote(t.number.name))
}
