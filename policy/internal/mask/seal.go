package mask

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/hex"
	"strconv"

	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// Only the gateway can make a token, so the value must leave Postgres. It does so sealed,
// and a statement that got hold of one would learn only its length, in blocks. In hex digits:
//
//	the value's consistent-hash | a seed, which is another hash of it | the count of bits | the padded value, XOR a key stream
//
// The seed is made from the value, so equal values are equal when sealed, and none can be forged.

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

// seal gives the SQL for a sealed value. The cast to hashOfSealed leaves its hash.
func (c Column) seal(value string) string {
	text := cast(value, "text")
	if c.sealing == sealedAlike && c.Folds {
		text = call("lower", text)
	}
	data := call("convert_to", text, "'UTF8'")
	blocks := call("int4pl", call("int4div", call("octet_length", data), strconv.Itoa(blockBytes)), "1")
	bits := func(digits string) string { return cast(call("textcat", "'x'", digits), "varbit") }
	padded := call("rpad", call("textcat", call("encode", data, "'hex'"), "'80'"), call("int4mul", blocks, strconv.Itoa(2*blockBytes)), "'0'")
	input := call("concat", call("current_setting", sqlquote.Literal(KeySetting)), "':stream:'", "gatehouse_seed.digits", "gatehouse_block.n")
	stream := call("string_agg", call("sha512", call("convert_to", input, "'UTF8'")), "'' ORDER BY gatehouse_block.n")
	body := call("encode", call("varbit_send", call("bitxor", bits(padded), bits(call("encode", stream, "'hex'")))), "'hex'")
	// The planner expects ten rows of unnest. Of generate_series it expects a thousand, and would compile the query.
	rest := "(SELECT " + call("textcat", "gatehouse_seed.digits", body) +
		" FROM (SELECT " + digest("seal", text, hashDigits) + " OFFSET 0) AS gatehouse_seed (digits), " +
		call("unnest", call("array_fill", "0", "ARRAY["+blocks+"]")) + " WITH ORDINALITY AS gatehouse_block (zero, n) GROUP BY gatehouse_seed.digits)"
	return unlessNull(value, call("textcat", cast("("+c.Transform.apply(value, c)+")", "text"), rest)) + c.castOfText()
}

// hashOfSealed is a cast, which unlike a call leaves a result column its name.
var hashOfSealed = cast("", "varchar("+strconv.Itoa(hashDigits)+")") + cast("", "text")

// Unseal takes a value of a result. If it is one that was sealed under the key, it returns
// what the statement saw in its place, and the real one.
func Unseal(key string, sealed []byte) (hash []byte, value string, ok bool) {
	const head = 2*hashDigits + countDigits
	if len(sealed) <= head || (len(sealed)-head)%(2*blockBytes) != 0 {
		return nil, "", false
	}
	seed := sealed[hashDigits : 2*hashDigits]
	data, err := hex.AppendDecode(nil, sealed[head:])
	if err != nil {
		return nil, "", false
	}
	for n := 0; n*blockBytes < len(data); n++ {
		block, stream := data[n*blockBytes:][:blockBytes], sha512.Sum512([]byte(key+":stream:"+string(seed)+strconv.Itoa(n+1)))
		subtle.XORBytes(block, block, stream[:])
	}
	data, ok = bytes.CutSuffix(bytes.TrimRight(data, "\x00"), []byte{padStart})
	sum := sha256.Sum256(append([]byte(key+":seal:"), data...))
	if !ok || !hmac.Equal(seed, hex.AppendEncode(nil, sum[:hashDigits/2])) {
		return nil, "", false
	}
	return sealed[:hashDigits], string(data), true
}
