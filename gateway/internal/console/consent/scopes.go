package consent

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/rights"
)

// These keep an app's own words from crowding the page.
const (
	maxStrayWords  = 8
	maxStrayLength = 64
)

// askedScopes is an app's request, by what becomes of each word.
type askedScopes struct {
	Ordinary, Sensitive []string

	// NotHeld has groups whether they exist or not, which is not this person's to
	// learn. Ignored has words that can't be groups, such as openid.
	NotHeld, Ignored []string

	// Unshown counts the further words of those two kinds.
	Unshown int
}

func sortScopes(words []string, offered []rights.GroupChoice) (asked askedScopes) {
	for _, word := range words {
		i := slices.IndexFunc(offered, func(g rights.GroupChoice) bool { return g.Name == word })
		switch {
		case i >= 0 && offered[i].Sensitive:
			asked.Sensitive = append(asked.Sensitive, word)
		case i >= 0:
			asked.Ordinary = append(asked.Ordinary, word)
		case len(word) > maxStrayLength || len(asked.NotHeld)+len(asked.Ignored) == maxStrayWords:
			asked.Unshown++
		case strings.Contains(word, "."):
			asked.NotHeld = append(asked.NotHeld, word)
		default:
			asked.Ignored = append(asked.Ignored, word)
		}
	}
	return asked
}
