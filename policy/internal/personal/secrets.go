package personal

import (
	"regexp"
	"slices"
)

const (
	// keyKinds tell a key that opens something from a sort key or a public one.
	keyKinds = `api|private|priv|secret|sign(ing|ature)?|(en|de)cryption|enc|crypto|cipher|access|webhook|hmac|aes|rsa|jwt|` +
		`ssh|ssl|tls|pgp|gpg|master|shared|auth(entication)?|session|client|consumer|app(lication)?|service(_role)?|` +
		`licen[cs]e|activation|recovery|reset|deploy|stream|[th]?otp|mfa|2fa`

	// secretWords name a secret, as a column or as a table. The first ones take
	// any start, as Postgres folds an unquoted clientSecret into one word.
	secretWords = `[a-z0-9]*(secret|password|token|credential)s?|pass(wd|phrase|code)s?|pwd?|creds|salts?|jwts?|` +
		`(` + keyKinds + `)_?key(s|_?pairs?)?|secret_key_base|key_?(hash|digest|material)|hashed_key|` +
		`[th]?otps?|([th]?otp|mfa|2fa|two_factor)_?(seed|code|uri|url)s?|(seed|recovery|mnemonic)_phrases?|` +
		`(recovery|backup|scratch|verification|reset|activation|access|auth|authorization|login)_?codes?|` +
		`(secret|security)_answers?|(auth|authorization)_header|(auth|session)_cookies?|` +
		`conn(ection)?_?(str|strings?|info|url|uri)|dsn|(database|db|jdbc|postgres|mysql|mongo(db)?|redis|amqp|smtp|webhook)_?ur[il]`

	// storedAs may follow a secret's name.
	storedAs = `(_?(hash(e[sd])?|digest|sha\d*|salt|enc|encrypted|ciphertext|plain(text)?|raw|value|data|json|pem|hex|b64|base64|bytes|blob))*`
)

var (
	secretColumn    = ending(`(` + secretWords + `|pass|encrypted|ciphertext)` + storedAs)
	encryptedColumn = regexp.MustCompile(`^encrypted_`)
	labelColumn     = ending(`id|by|with|name|type|version|algorithm`)

	// secretNumber is narrower, as `tokens` is a count and `salt` a weight.
	secretNumber = ending(`pass(word|wd|phrase|code)?(_?hash|_digest|_salt)?|secret(_key)?|token(_hash)?|(api|private)_?key|` +
		`pin|[th]?otp(_code)?|(verification|recovery|backup|reset|access|mfa|2fa)_code`)
	rateColumn = regexp.MustCompile(`(^|_)per_`)

	secretTable = regexp.MustCompile(`^keys$|(^|_)(` + secretWords + `|vaults?|key_?(store|ring|chain)s?|jwks|magic_links?)` +
		`(_(reset|version|store|history|entrie|value)s?)?$`)
	sessionTable = ending(`sessions?`)
	expiryColumn = regexp.MustCompile(`expir|last_activity`)

	// contentColumn says nothing itself, and holds what its table is named for.
	contentColumn = regexp.MustCompile(`^((hashed|raw|plain|secret|session)_?)?` +
		`(value|val|key|hash|digest|data|code|content|payload|body|blob|material|seed|json|jwk|pem|sess)s?` + storedAs + `$`)
	handleColumn = regexp.MustCompile(`^(id|uuid|sid|session_id)$`)
)

func ending(words string) *regexp.Regexp { return regexp.MustCompile(`(^|_)(` + words + `)_?\d*$`) }

// secrets gives a kind to the columns that would let their reader act as someone else.
func secrets(table string, fields []field) []Kind {
	ofSessions := sessionTable.MatchString(table)
	// A login's session expires, and a conference's doesn't.
	ofSecrets := secretTable.MatchString(table) ||
		ofSessions && slices.ContainsFunc(fields, func(f field) bool { return expiryColumn.MatchString(f.snake) })
	// With no other column to hold it, the row's id is what its bearer presents.
	// A session's data is never that.
	byID := ofSecrets && !slices.ContainsFunc(fields, func(f field) bool { return f.isSecret(!ofSessions) })

	kinds := make([]Kind, len(fields))
	for i, f := range fields {
		if f.isSecret(ofSecrets) {
			kinds[i] = Secret
		} else if byID && f.holdsText() && handleColumn.MatchString(f.snake) {
			kinds[i] = BearerID
		}
	}
	return kinds
}

func (f field) isSecret(inTableOfSecrets bool) bool {
	name := f.snake
	switch {
	case f.class == number:
		// A number in a key is a row's id.
		return !f.PrimaryKey && (secretNumber.MatchString(name) && !rateColumn.MatchString(name) || inTableOfSecrets && name == "code")
	case !f.holdsText():
		return false
	}
	return secretColumn.MatchString(name) || secretNumber.MatchString(name) ||
		encryptedColumn.MatchString(name) && !labelColumn.MatchString(name) ||
		inTableOfSecrets && contentColumn.MatchString(name)
}

func (f field) holdsText() bool { return f.class == text || f.class == uuid }
