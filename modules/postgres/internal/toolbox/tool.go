package toolbox

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/internal/toolmanifest"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/manifest"
	"github.com/gatehouse/gatehouse/policy"
)

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	separator = regexp.MustCompile(`[^a-z0-9]+`)
)

type convertedTool struct {
	manifest.Tool
	from   resource
	writes bool

	// requirement words the sign-in and the scopes that Toolbox wants of a caller, if any.
	requirement string
	remarks     []string
}

// convertTool's error is a clause on why the tool is left out.
func (c *converter) convertTool(r resource) (t convertedTool, err error) {
	if err := c.checkKeys(r); err != nil {
		return t, err
	}
	t = convertedTool{from: r, requirement: requirementOf(r)}
	t.Description, t.Statement = strings.TrimSpace(r.field("description").String()), strings.TrimSpace(r.field("statement").String())
	t.Name = freeName(r.name, toolmanifest.MaxToolName-len(c.ID+"__"), func(name string) bool {
		return slices.ContainsFunc(c.tools, func(other convertedTool) bool { return other.Name == name })
	})
	if t.Name != strings.ReplaceAll(r.name, "-", "_") {
		t.remark("is named %s__%s", c.ID, t.Name)
	}
	if r.field("annotations").isSet() {
		t.remark("its `annotations` are not converted, as Gatehouse works them out from the statement")
	}
	if parameters := r.field("parameters"); parameters.isSet() && parameters.items == nil {
		return t, errors.New("its `parameters` are not a list")
	}
	for _, from := range r.field("parameters").list() {
		if err := t.addParameter(from); err != nil {
			return t, fmt.Errorf("its parameter `%s` %w", from.field("name"), err)
		}
	}
	if err := c.checkSecrets(t.Tool); err != nil {
		return t, err
	}
	t.Description = t.describe(t.Description)
	return t, c.checkInstall(&t)
}

func (t *convertedTool) remark(format string, args ...any) {
	t.remarks = append(t.remarks, fmt.Sprintf(format, args...))
}

func (t *convertedTool) describe(description string) string {
	if strings.Contains(description, placeholderStart) {
		t.remark("a description keeps its ${…} as text, as a manifest reads no environment")
	}
	return readable(strings.TrimSpace(description))
}

func (c *converter) checkKeys(r resource) error {
	others := r.otherKeys("kind type name source description statement parameters authRequired scopesRequired annotations")
	switch source := readable(r.field("source").String()); {
	case r.variety == "postgres-execute-sql":
		return errors.New("it runs any statement; the tool `query` does that, under the policy")
	case r.variety != sqlTool:
		return fmt.Errorf("its kind is %q, and only %s is converted", readable(r.variety), sqlTool)
	case source == "":
		return errors.New("it names no source")
	case source != c.Source:
		return fmt.Errorf("its source is %s, and a module has one database; convert it with --source %[1]s and another --id", source)
	case slices.Contains(others, "templateParameters"):
		return errors.New("its `templateParameters` are spliced into the statement, and a saved query only binds values; write a tool for each table or column")
	case len(others) > 0:
		return fmt.Errorf("its `%s` has no counterpart, and may restrict it; take that out if it doesn't", others[0])
	}
	return nil
}

func requirementOf(r resource) string {
	var parts []string
	for _, key := range []string{"authRequired", "scopesRequired"} {
		if !r.field(key).isSet() {
			continue
		}
		names := []string{r.field(key).String()}
		for _, item := range r.field(key).list() {
			names = append(names, item.String())
		}
		slices.Sort(names)
		parts = append(parts, key+" "+strings.TrimPrefix(strings.Join(names, ", "), ", "))
	}
	return readable(strings.Join(parts, " and "))
}

// checkSecrets keeps the environment and the sources' passwords out of a manifest, which is stored as it is.
func (c *converter) checkSecrets(t manifest.Tool) error {
	values := []string{t.Statement}
	for _, p := range t.Parameters {
		values = append(values, fmt.Sprint(p.Name, p.Pattern), fmt.Sprintf("'%v'", p.Default))
		for _, option := range p.Enum {
			values = append(values, fmt.Sprintf("'%v'", option))
		}
	}
	all := strings.Join(values, "\n")
	if _, rest, found := strings.Cut(all, placeholderStart); found {
		name, _, _ := strings.Cut(rest, placeholderEnd)
		return fmt.Errorf("it takes ${%s} from the environment; write the value in, unless it is a secret", name)
	}
	for _, r := range c.resources {
		password := r.field("password").String()
		// The bare word won't do, as many a password is `postgres`.
		forms := []string{"'" + password + "'", "password=" + password, ":" + password + "@"}
		if r.kind == "source" && password != "" && slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(all, form) }) {
			return fmt.Errorf("it holds the password of the %s", r)
		}
	}
	return nil
}

// checkInstall finds what would stop the install of the whole module.
func (c *converter) checkInstall(t *convertedTool) error {
	v := c.open.Decide(nil, policy.Request{SQL: t.Statement, MayWrite: true})
	if !v.Allowed && !manifest.IsMalformed(v) {
		// The reason names the setting that would allow it, if one would.
		return fmt.Errorf("the default guardrails deny it. %s", v.Reason)
	}
	alone := c.manifest()
	alone.Tools = []manifest.Tool{t.Tool}
	alone.Tools[0].Group = c.ID + "." + everyToolRole
	if _, err := encode(alone); err != nil {
		return err
	}
	t.writes = v.Writes
	for _, r := range c.resources {
		if readOnly := r.field("readOnly"); t.writes && r.kind == "source" && readable(r.name) == c.Source && readOnly.isSet() && readOnly.value != false {
			return errors.New("it writes, and its source is `readOnly`")
		}
	}
	return nil
}

// freeName spells a name as a manifest does, and numbers it if it is taken.
func freeName(original string, longest int, taken func(string) bool) string {
	base := strings.Trim(separator.ReplaceAllString(strings.ToLower(wordStart.ReplaceAllString(original, "${1}_${2}")), "_"), "_")
	if base == "" || base[0] <= '9' {
		base = "x" + base
	}
	for n, suffix := 2, ""; ; n, suffix = n+1, fmt.Sprint("_", n) {
		if name := strings.TrimSuffix(base[:min(len(base), longest-len(suffix))], "_") + suffix; !taken(name) {
			return name
		}
	}
}
