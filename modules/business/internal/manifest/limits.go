package manifest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

const (
	maxFileSize    = 256 << 10
	maxModels      = 50
	maxFields      = 60
	maxInputs      = 20
	maxDescription = 500

	// maxName leaves room for what is added to a name in Postgres's 63 bytes, and
	// for the longest command in maxToolName.
	maxName     = 40
	maxToolName = 64

	// maxSchema bounds the fields' share of a tool's schema, which stays under
	// 16 KB. fieldOverhead is what a field takes beyond its own words.
	maxSchema     = 12_000
	fieldOverhead = 110
)

// A name has no double underscore, which parts a model from a command.
var namePattern = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)

// The names that the gateway, the commands, expressions and the stores use.
const (
	reservedModules = "platform sql privacy"
	reservedModels  = "obop plan user_account auth approve reject"
	reservedActions = "get list search create update delete bulk_create"
	reservedInputs  = "ids versions"
	reservedFields  = "id created_at updated_at version lines line self idempotency_key intent " +
		"rowid tableoid ctid xmin xmax cmin cmax"
)

// name reads a required name. It gives "" for a bad one.
func (t *table) name(key, reserved string) string {
	t.require(key)
	switch name := t.text(key); {
	case name == "":
	case len(name) > maxName || !namePattern.MatchString(name):
		t.fail(key, "%q is no name: use at most %d lower-case letters, digits and single underscores, starting with a letter", name, maxName)
	case slices.Contains(strings.Fields(reserved), name):
		t.fail(key, "the name `%s` is reserved; choose another", name)
	default:
		return name
	}
	return ""
}

// shownText reads a text that people and agents are shown.
func (t *table) shownText(key string) string {
	text := strings.Join(strings.Fields(t.text(key)), " ")
	if utf8.RuneCountInString(text) > maxDescription || strings.ContainsFunc(text, unicode.IsControl) {
		t.fail(key, "`%s` must be at most %d characters, with no control character", key, maxDescription)
	}
	return text
}

// checkSize blames t, which declares m or adds to it.
func checkSize(t *table, m *model.Model) {
	if m.Parent != nil {
		m = m.Parent.To
	}
	fields := m.Fields
	if m.Lines != nil {
		fields = slices.Concat(fields, m.Lines.Fields)
	}
	size := 0
	for _, f := range fields {
		if f.ReadOnly { // no tool takes it
			continue
		}
		// Strings always encode.
		words, _ := json.Marshal(append([]string{f.Name, f.Name, f.Description}, f.Options...))
		size += len(words) + fieldOverhead
	}
	if size > maxSchema {
		t.fail("", "the fields of `%s` and its lines take %d bytes to describe, and a tool has room for %d; shorten descriptions and options, or split the model",
			m.Name, size, maxSchema)
	}
}
