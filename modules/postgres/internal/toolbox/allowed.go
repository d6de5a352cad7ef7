package toolbox

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/manifest"
)

// Toolbox takes each allowed value for itself, and also for a regular expression that may match
// anywhere. A reader takes St. Gallen for a name, so here a value is an expression only if no
// name would look like it, and then it must match the whole text.

// expressionSign is a leading ^ or (?, or a repeated wildcard or class.
var expressionSign = regexp.MustCompile(`^\^|^\(\?|(\.|\]|\\[dws])([*+]|\{\d)`)

// asExpression is nil for a plain value.
func asExpression(text string) *regexp.Regexp {
	// By itself first, as the group around it would make a)|(b valid.
	if _, err := regexp.Compile(text); err != nil || !expressionSign.MatchString(text) {
		return nil
	}
	whole, _ := regexp.Compile("^(?:" + text + ")$")
	return whole
}

func (t *convertedTool) setAllowed(p *manifest.Parameter, allowed *node) error {
	if allowed.isSet() && (allowed.items == nil || slices.ContainsFunc(allowed.items, func(n *node) bool { return n == nil || n.value == nil })) {
		return errors.New("has `allowedValues` that are not a list of plain values")
	}
	var alternatives, expressions, doubtful []string
	for _, option := range allowed.list() {
		value, err := valueOf(option, p.Type)
		if err != nil {
			return err
		}
		if p.Enum = append(p.Enum, value); p.Type != manifest.Text {
			continue
		}
		expression := asExpression(option.text)
		if expression != nil {
			alternatives, expressions = append(alternatives, "(?:"+option.text+")"), append(expressions, option.text)
		} else if strings.ContainsAny(option.text, `\+*?()|[]{}^$`) {
			doubtful = append(doubtful, option.text)
		}
		if expression == nil || !expression.MatchString(option.text) {
			alternatives = append(alternatives, regexp.QuoteMeta(option.text))
		}
	}
	if expressions != nil {
		p.Enum, p.Pattern = nil, "^(?:"+strings.Join(alternatives, "|")+")$"
		t.remark("its parameter `%s` takes `%s` as a regular expression, which must match the whole value", p.Name, strings.Join(expressions, "`, `"))
	}
	if doubtful != nil {
		t.remark("its parameter `%s` takes `%s` as plain text; start a regular expression with ^", p.Name, strings.Join(doubtful, "`, `"))
	}
	return nil
}
