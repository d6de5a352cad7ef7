package mask

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"unicode"

	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// Only the gateway can make a token, so the value must leave Postgres. It does so sealed,
// and a statement that got hold of one would learn only its length, in blocks. In hex digits:
//
//	the value's consistent-hash | the count of bits | the padded value, XOR a key stream
//
// The stream is made from the key and the hash. So equal values are equal when sealed, and
// the hash proves that the rest is unchanged, but for the case of its letters.

const (
	hashDigits, countDigits = 32, 8
	blockBytes              = sha512.Size
	// padStart follows the value, and then come zeros.
	padStart = 0x80
)

// A sealing says how a column of one mention carries its values to the result.
type sealing int

const (
	unsealed sealing = iota
	sealedAsIs
	// sealedAlike gives values that the mask takes for equal one spelling, so that they still merge.
	sealedAlike
)

// seal gives the SQL for a sealed value. The cast hashOfSealed leaves its hash.
func (c Column) seal(value string) string {
	text, hash := cast(value, "text"), cast("("+c.Transform.apply(value, c)+")", "text")
	if c.sealing == sealedAlike && c.Folds {
		text = call("lower", text)
	}
	data := call("convert_to", text, "'UTF8'")
	block := func(seed, n string) string {
		return call("sha512", call("convert_to", call("concat", call("current_setting", sqlquote.Literal(KeySetting)), "':stream:'", seed, n), "'UTF8'"))
	}
	body := func(stream, digits string) string {
		bits := func(digits string) string { return cast(call("textcat", "'x'", digits), "varbit") }
		padded := call("rpad", call("textcat", call("encode", data, "'hex'"), "'80'"), digits, "'0'")
		return call("encode", call("varbit_send", call("bitxor", bits(padded), bits(call("encode", stream, "'hex'")))), "'hex'")
	}
	blocks := call("int4pl", call("int4div", call("octet_length", data), strconv.Itoa(blockBytes)), "1")
	// The planner expects ten rows of unnest. Of generate_series it expects a thousand, and would compile the query.
	stream := "(SELECT " + call("string_agg", block("gatehouse_seed.digits", "gatehouse_block.n"), "'' ORDER BY gatehouse_block.n") +
		" FROM (SELECT " + hash + " OFFSET 0) AS gatehouse_seed (digits), " +
		call("unnest", call("array_fill", "0", "ARRAY["+blocks+"]")) + " WITH ORDINALITY AS gatehouse_block (zero, n))"
	// A subquery for each row costs more than all the rest, and most values fit one block.
	rest := "CASE " + blocks + " WHEN 1 THEN " + body(block(hash, "1"), strconv.Itoa(2*blockBytes)) +
		" ELSE " + body(stream, call("int4mul", blocks, strconv.Itoa(2*blockBytes))) + " END"
	return unlessNull(value, call("textcat", hash, rest)) + c.castOfText()
}

// hashOfSealed is a cast, which unlike a call leaves a result column its name.
var hashOfSealed = cast("", "varchar("+strconv.Itoa(hashDigits)+")") + cast("", "text")

// Unseal takes a value of a result. If that has the form of a sealed one, it returns what the
// statement saw in its place. It also returns the real value, if that was sealed under the key.
func Unseal(key string, sealed []byte) (hash []byte, value *string) {
	const head = hashDigits + countDigits
	if len(sealed) <= head || (len(sealed)-head)%(2*blockBytes) != 0 {
		return nil, nil
	}
	data, err := hex.AppendDecode(nil, sealed[head:])
	if hash = sealed[:hashDigits]; err != nil || string(sealed[hashDigits:head]) != fmt.Sprintf("%08x", 8*len(data)) {
		return nil, nil
	}
	for n := 0; n*blockBytes < len(data); n++ {
		block, stream := data[n*blockBytes:][:blockBytes], sha512.Sum512([]byte(key+":stream:"+string(hash)+strconv.Itoa(n+1)))
		subtle.XORBytes(block, block, stream[:])
	}
	data, padded := bytes.CutSuffix(bytes.TrimRight(data, "\x00"), []byte{padStart})
	isHashed := func(text []byte) bool {
		sum := sha256.Sum256(slices.Concat([]byte(key+":hash:"), text))
		return hmac.Equal(hash, hex.AppendEncode(nil, sum[:hashDigits/2]))
	}
	// citext is hashed in lower case, as the database's locale has that.
	if !padded || !isHashed(data) && !isHashed(bytes.ToLower(data)) && !isHashed(bytes.Map(lowerASCII, data)) {
		return hash, nil
	}
	return hash, new(string(data))
}

func lowerASCII(r rune) rune {
	if r > unicode.MaxASCII {
		return r
	}
	return unicode.ToLower(r)
}
