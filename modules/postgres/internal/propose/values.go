package propose

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gatehouse/gatehouse/policy"
)

// A detector finds one kind of personal data in text.
type detector struct {
	content policy.Content
	shape   *regexp.Regexp
	// valid tells it from other text of its shape. It is nil if the shape says enough.
	valid func(string) bool
}

// detectors are tried in order.
var detectors = []detector{
	{"a card number", regexp.MustCompile(`\b(4\d{3}|5[1-5]\d\d|2[2-7]\d\d|3[4-8]\d\d|6[0245]\d\d)(([ -]?\d{4}){3}|[ -]?\d{6}[ -]?\d{4,5})\b`), passesLuhn},
	{"an IBAN", regexp.MustCompile(`\b[A-Z]{2}\d\d( ?[A-Z0-9]{4}){2,7}( ?[A-Z0-9]{1,3})?\b`), isIBAN},
	// The domain is a word or a number, unlike that of logo@2x.png.
	{policy.ContentEmail, regexp.MustCompile(`[\pL\d._%+-]+@(\pL[\pL\d.-]*|\d+)\.\pL{2,}`), nil},
	{policy.ContentPhone, regexp.MustCompile(`\B\+[1-9]([ ()-]{0,2}\d){8,14}\b|\(\d{3}\) ?\d{3}[ .-]\d{4}\b|\b\d{3}(-\d{3}-|\.\d{3}\.)\d{4}\b`), nil},
	{"an IP address", regexp.MustCompile(`\b\d+(\.\d+){3,}\b|\b[23][0-9a-fA-F]{3}(:[0-9a-fA-F]{0,4}){2,7}`), isIP},
}

// detect says what the values hold, and whether each is that and nothing more.
// One number in ten passes a card's check by chance, so most matches must be valid.
func detect(values []string) (content policy.Content, whole bool) {
	for _, d := range detectors {
		var valid, invalid, exact int
		for _, value := range values {
			for _, match := range d.shape.FindAllString(value, -1) {
				if d.valid != nil && !d.valid(match) {
					invalid++
				} else if valid++; match == strings.TrimSpace(value) {
					exact++
				}
			}
		}
		if valid > invalid {
			return d.content, exact == len(values)
		}
	}
	return "", false
}

func passesLuhn(number string) bool {
	digits := slices.DeleteFunc([]rune(number), func(r rune) bool { return !unicode.IsDigit(r) })
	sum := 0
	for i, r := range digits {
		n := int(r - '0')
		if (len(digits)-i)%2 == 0 {
			n = n*2%10 + n*2/10
		}
		sum += n
	}
	return sum%10 == 0
}

func isIBAN(text string) bool {
	const shortest = 15
	text = strings.ReplaceAll(text, " ", "")
	rest := 0
	for _, r := range text[4:] + text[:4] {
		if r >= 'A' {
			rest = (rest*100 + int(r-'A') + 10) % 97
		} else {
			rest = (rest*10 + int(r-'0')) % 97
		}
	}
	return len(text) >= shortest && rest == 1
}

// isIP leaves out 1.2.0.4 and 120.0.0.0, which are more often versions.
func isIP(text string) bool {
	ip, err := netip.ParseAddr(text)
	return err == nil && (ip.Is6() || ip.As4()[0] >= 10 && ip.As4()[3] != 0)
}
