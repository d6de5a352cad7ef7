package dryrun

import (
	"encoding/json"
	"fmt"
)

// Attributes are texts. In JSON, a number or a boolean stands for its text, and null for no value.
type Attributes map[string]string

// UnmarshalJSON implements json.Unmarshaler.
func (a *Attributes) UnmarshalJSON(data []byte) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil || values == nil {
		return err
	}
	*a = Attributes{}
	for name, value := range values {
		var text string
		if value[0] == '{' || value[0] == '[' {
			return fmt.Errorf("the attribute %q must be a text, a number or a boolean", name)
		} else if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		(*a)[name] = text
	}
	return nil
}
