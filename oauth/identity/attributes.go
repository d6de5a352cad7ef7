package identity

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/store"
)

const (
	maxAttributes     = 100
	maxAttributeBytes = 64 << 10 // of all values together
)

var attributeName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,62}$`)

// SetAttributes replaces a user's attributes. A value is kept exactly, and an empty
// one gives no attribute. An offboarded user can be given none.
func (s *Service) SetAttributes(ctx context.Context, tx *store.Tx, by, name string, attributes map[string]string) error {
	attributes, err := cleanAttributes(attributes)
	if err != nil {
		return err
	}
	return s.changeUser(ctx, tx, by, name, "attributes_set", func(u *User) error {
		if u.State == Offboarded && len(attributes) > 0 {
			return refuseInactive(*u)
		}
		u.Attributes = attributes
		return nil
	})
}

// overwriteAttributes sets those that an identity provider gives, and keeps the user's
// others. It records nothing unless one changes.
func (s *Service) overwriteAttributes(ctx context.Context, tx *store.Tx, u User, given map[string]string) error {
	merged := maps.Clone(u.Attributes)
	maps.Copy(merged, given)
	merged, err := cleanAttributes(merged)
	if err != nil {
		return refuse("what the identity provider says about you can't be kept, so ask your administrator: %v", err)
	}
	if maps.Equal(merged, u.Attributes) {
		return nil
	}
	return s.SetAttributes(ctx, tx, identityProvider, u.Name, merged)
}

func cleanAttributes(attributes map[string]string) (map[string]string, error) {
	clean, size := map[string]string{}, 0
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if !attributeName.MatchString(name) {
			return nil, refuse("%.80q is not the name of an attribute: use up to 63 letters from a to z, digits and _, not starting with a digit", name)
		}
		value := attributes[name]
		if !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
			return nil, refuse("the attribute %s must be text in UTF-8, without the character NUL", name)
		}
		if value != "" {
			clean[name] = value
			size += len(value)
		}
	}
	switch {
	case len(clean) > maxAttributes:
		return nil, refuse("%d attributes are too many: the limit is %d", len(clean), maxAttributes)
	case size > maxAttributeBytes:
		return nil, refuse("the attributes' values have %d bytes together: the limit is %d", size, maxAttributeBytes)
	}
	return clean, nil
}

// storedAttributes reads the column users.attributes.
type storedAttributes map[string]string

func (a *storedAttributes) Scan(column any) error {
	text, _ := column.(string)
	if err := json.Unmarshal([]byte(text), a); err != nil {
		return fmt.Errorf("read a user's attributes: %w", err)
	}
	return nil
}
