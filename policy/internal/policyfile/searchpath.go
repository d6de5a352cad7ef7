package policyfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

const schemaInList = `"(?:[^"]|"")+"|[^\s,"]+`

var (
	listedSchema = regexp.MustCompile(schemaInList)
	schemaList   = regexp.MustCompile(`^\s*(?:` + schemaInList + `)(?:\s*,\s*(?:` + schemaInList + `))*\s*$`)
)

// searchPath takes a list of names as the catalog spells them, or one text as
// SHOW search_path prints it.
func (d *decoder) searchPath(n yamltree.Node) (schemas []string) {
	items, _ := n.Value.(yamltree.List)
	for _, item := range items {
		name, _ := item.Value.(string)
		schemas = append(schemas, name)
	}
	if text, _ := n.Value.(string); schemaList.MatchString(text) {
		for _, name := range listedSchema.FindAllString(text, -1) {
			if name[0] == '"' {
				schemas = append(schemas, strings.ReplaceAll(name[1:len(name)-1], `""`, `"`))
			} else {
				schemas = append(schemas, strings.ToLower(name))
			}
		}
	}
	if len(schemas) == 0 || slices.ContainsFunc(schemas, func(name string) bool {
		return name == "" || len(name) > maxNameBytes || strings.ContainsRune(name, 0)
	}) {
		d.fail(n, "`search_path` must be a list of schemas, such as [public, extensions]; leave it out to use the role's")
	}
	return schemas
}
