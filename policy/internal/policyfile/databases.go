package policyfile

import (
	"regexp"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

var (
	// A name becomes part of a group's, as in sql.<database>.read.
	groupPart = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,62}$`)
	// The last group is empty if the reference is malformed.
	envReference = regexp.MustCompile(`\$\{(?:([A-Za-z_][A-Za-z0-9_]*)\})?`)
	// ownVariable matches the gateway's secrets, under their other names too.
	ownVariable = regexp.MustCompile(`(?i)^(GATEHOUSE_.*|OBOP_.*|INDEXER_TOKEN)$`)
)

func (d *decoder) file(sections yamltree.Mapping) []Database {
	list, ok := sections.Get("databases")
	if !ok {
		database := d.withProfiles(sections)
		database.Name = DefaultDatabase
		return []Database{database}
	}
	for _, section := range sections {
		if section.Key != list.Key && !hasNoEffect(section.Key) {
			d.fail(section, "`%s` can't stand beside `databases`; each database has its own sections", section.Key)
		}
	}
	items, _ := list.Value.(yamltree.List)
	if len(items) == 0 {
		d.fail(list, "`databases` must be a list of at least one database")
	}
	databases := make([]Database, len(items))
	for i, item := range items {
		item.Key = "databases[]"
		databases[i] = d.database(item)
	}
	return databases
}

func (d *decoder) database(item yamltree.Node) Database {
	name, url := yamltree.Node{Line: item.Line}, yamltree.Node{Line: item.Line}
	var sections yamltree.Mapping
	for _, n := range d.mapping(item) {
		switch n.Key {
		case "name":
			name = n
		case "url":
			url = n
		case "dialect":
			if dialect, _ := n.Value.(string); dialect != "postgres" {
				d.fail(n, "`dialect` must be postgres")
			}
		default:
			sections = append(sections, n)
		}
	}
	database := d.withProfiles(sections)
	database.URL = d.expand(url)
	database.Name, _ = name.Value.(string)
	if !groupPart.MatchString(database.Name) {
		d.fail(name, "a database needs a `name`: a letter, then up to 62 letters, digits, `_` or `-`")
	} else if _, taken := d.urls[database.Name]; taken {
		d.fail(name, "two databases are named `%s`", database.Name)
	}
	d.urls[database.Name], _ = url.Value.(string)
	return database
}

func (d *decoder) expand(url yamltree.Node) string {
	text, _ := url.Value.(string)
	if text == "" {
		d.fail(url, "a database needs a `url`")
	}
	return envReference.ReplaceAllStringFunc(text, func(reference string) string {
		name := strings.Trim(reference, "${}")
		switch {
		case name == "":
			d.fail(url, "`url` has a `${` that is not of the form ${NAME}")
			return ""
		case ownVariable.MatchString(name):
			// A posted policy could otherwise send the gateway's secrets to any host.
			d.fail(url, "`url` may not use ${%s}, a name kept for the gateway's own settings; use a variable of another name", name)
			return ""
		}
		value := d.getenv(name)
		if value == "" {
			d.fail(url, "`url` uses ${%s}, which is not set", name)
		}
		return value
	})
}
