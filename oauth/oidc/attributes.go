package oidc

import (
	"encoding/json"
	"strings"
)

// attributes has each mapped one, and is nil without a map. One whose claim is gone
// is empty, which takes it from the person.
func (c *Client) attributes(asserted claims) map[string]string {
	if len(c.config.Attributes) == 0 {
		return nil
	}
	attributes := map[string]string{}
	for name, claim := range c.config.Attributes {
		if attributes[name] = attributeValue(asserted.at(claim)); asserted.isUnverifiedEmail(attributes[name]) {
			attributes[name] = ""
		}
	}
	return attributes
}

// attributeValue writes a list as Postgres writes an array, so that a row filter can cast it.
func attributeValue(claim any) string {
	list, isList := claim.([]any)
	if !isList {
		return claimText(claim)
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	elements := make([]string, len(list))
	for i, item := range list {
		switch item.(type) {
		case nil:
			elements[i] = "NULL"
		case json.Number, bool:
			elements[i] = claimText(item)
		default:
			elements[i] = `"` + escape.Replace(claimText(item)) + `"`
		}
	}
	return "{" + strings.Join(elements, ",") + "}"
}

// claimText is a string as it is, nothing for null, and anything else as JSON.
func claimText(claim any) string {
	if text, isText := claim.(string); isText || claim == nil {
		return text
	}
	text, _ := json.Marshal(claim) // it was read from JSON
	return string(text)
}
