package admin

import (
	"net/url"
	"regexp"
	"strings"
)

// The patterns match lower case without punctuation, so that dryRun, dry-run
// and DRY_RUN are one word. Most match a whole name, as `checksum` and `test_id`
// ask for nothing.
const applyWords = `(apply|commit|save|store|persist|write|execute|enforce|activate|confirm)`

var (
	punctuation = regexp.MustCompile(`[^a-z0-9]`)

	dryRunWord = regexp.MustCompile(`dryrun|^(no|not|dont|donot|skip)` + applyWords + `$|^(x|is|only|just)?` +
		`(preview|dry|validat(e|ion)|verify|check|lint|test(ing)?|try|trial|simulat(e|ion)|rehears(e|al)|pretend|whatif|noop|plan|diff)` +
		`(only|mode|run|policy)?$`)
	applyWord = regexp.MustCompile(`^` + applyWords + `$`)
	falseWord = regexp.MustCompile(`^(false|f|no|n|off|0|none|never)$`)
	modeWord  = regexp.MustCompile(`^(mode|action|op|operation|run|runmode|cmd|command|do|only)$`)
)

func bare(text string) string { return punctuation.ReplaceAllString(strings.ToLower(text), "") }

// dryRunParam names a parameter of the query whose sender expects nothing to
// be applied, or is empty. url.ParseQuery won't do, as it drops a malformed pair.
func dryRunParam(query string) string {
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return strings.ContainsRune("&;?", r) }) {
		if decoded, err := url.QueryUnescape(pair); err == nil {
			pair = decoded
		}
		written, value, _ := strings.Cut(pair, "=")
		name, value := bare(written), bare(value)
		switch {
		case dryRunWord.MatchString(name):
			return written
		case applyWord.MatchString(name) && falseWord.MatchString(value),
			(modeWord.MatchString(name) || applyWord.MatchString(name)) && dryRunWord.MatchString(value):
			return pair
		}
	}
	return ""
}
