package toolbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/manifest"
)

// These are the keys of a parameter, and those of an array's items, that are converted.
const (
	parameterKeys = "name type description required default authServices authSources secure "
	itemKeys      = "name type description required default "
	boundKeys     = "allowedValues minValue maxValue"
)

// addParameter's error follows the parameter's name.
func (t *convertedTool) addParameter(from *node) (err error) {
	p := manifest.Parameter{Name: from.field("name").String(), List: from.field("type").String() == "array"}
	p.Description = cmp.Or(t.describe(from.field("description").String()), p.Name)
	if manifest.IsReserved(p.Name) {
		t.remark("its parameter `%s` is named `%[1]s_value`, as that argument is the gateway's own", p.Name)
		p.Name += "_value"
	}
	item, others := from, from.otherKeys(parameterKeys+boundKeys)
	if p.List {
		item = from.field("items")
		others = append(from.otherKeys(parameterKeys+"items"), item.otherKeys(itemKeys+boundKeys)...)
		t.describeItems(&p, item)
	}
	if secure := from.field("secure"); secure != nil && secure.value != false {
		return errors.New("is `secure`, so not the agent's to set; write the tool by hand, with `attribute`")
	} else if len(others) > 0 {
		return whyNotKey(others[0])
	}
	types := map[string]manifest.Type{"string": manifest.Text, "integer": manifest.Integer, "float": manifest.Number, "boolean": manifest.Boolean, "map": manifest.Object}
	if p.Type = types[item.field("type").String()]; p.Type == "" {
		return fmt.Errorf("has the type %q, and only string, integer, float, boolean, map and an array of one of those are converted", readable(item.field("type").String()))
	}
	if err := t.setBounds(&p, item); err != nil {
		return err
	}
	if p.Attribute, err = claimOf(from); err != nil {
		return err
	}
	if p.Attribute != "" {
		t.remark("its parameter `%s` came from the claim `%s` of `authServices`, and now comes from the caller's attribute `%[2]s`; "+
			"set that with `gatehouse user set-attributes`, or at sign-in", p.Name, p.Attribute)
	} else {
		if p.Default, err = valueOf(from.field("default"), p.Type); err != nil {
			return err
		}
		required := from.field("required")
		p.Optional = p.Default == nil && required != nil && required.value == false
	}
	t.Parameters = append(t.Parameters, p)
	return nil
}

// describeItems adds what Toolbox says of an array's items, for which a manifest has no keys.
func (t *convertedTool) describeItems(p *manifest.Parameter, item *node) {
	if each := t.describe(item.field("description").String()); each != "" && each != p.Description {
		p.Description = strings.TrimSuffix(p.Description, ".") + ". Each item: " + each
	}
	for _, key := range []string{"default", "required"} {
		if item.field(key).isSet() {
			t.remark("the `%s` of the items of `%s` is not converted, as only a whole list can be left out", key, p.Name)
		}
	}
}

func whyNotKey(key string) error {
	return errors.New("has `" + key + "`, " + cmp.Or(map[string]string{
		"excludedValues": "and a manifest can only say what is allowed; use `allowedValues`, or a condition in the statement",
		"embeddedBy":     "and Gatehouse calls no model",
		"valueFromParam": "which has no counterpart; use the other parameter's $n in the statement",
		"escape":         "which is for a value that is spliced into a statement",
	}[key], "which has no counterpart there, and may restrict it; take that out if it doesn't"))
}

// claimOf is empty for a parameter that the agent sets.
func claimOf(from *node) (string, error) {
	if !from.field("authServices").isSet() && !from.field("authSources").isSet() {
		return "", nil
	}
	var claims []string
	for _, service := range slices.Concat(from.field("authServices").list(), from.field("authSources").list()) {
		claims = append(claims, service.field("field").String())
	}
	if claims = slices.Compact(claims); len(claims) != 1 || claims[0] == "" {
		return "", errors.New("has `authServices` that don't agree on one `field`, and can come from only one attribute")
	}
	return readable(claims[0]), nil
}

func (t *convertedTool) setBounds(p *manifest.Parameter, from *node) (err error) {
	if p.Min, err = valueOf(from.field("minValue"), manifest.Number); err != nil {
		return err
	}
	if p.Max, err = valueOf(from.field("maxValue"), manifest.Number); err != nil {
		return err
	}
	return t.setAllowed(p, from.field("allowedValues"))
}

// valueOf takes a scalar, or a list of them. Where a text is wanted, 007 stays as it was written.
func valueOf(n *node, of manifest.Type) (any, error) {
	switch {
	case n == nil:
		return nil, nil
	case strings.Contains(n.text, placeholderStart):
		return nil, errors.New("takes a value from the environment; write it in, unless it is a secret")
	case n.value != nil && of == manifest.Text:
		return n.text, nil
	case n.value != nil:
		return n.value, nil
	case n.fields != nil && len(n.keys) == 0:
		return map[string]any{}, nil
	case n.fields != nil || slices.ContainsFunc(n.items, func(item *node) bool { return item == nil || item.value == nil }):
		return nil, errors.New("has a nested value, which is not converted; write the tool by hand")
	}
	values := make([]any, len(n.items))
	for i, item := range n.items {
		var err error
		if values[i], err = valueOf(item, of); err != nil {
			return nil, err
		}
	}
	return values, nil
}
