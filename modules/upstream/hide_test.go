package upstream

import (
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	bodySchema = `{"type":"object","properties":{"body":{"type":"string"}}}`
	bodyKeys   = `personal = ["body"]` + "\n"
	resultKeys = `personal_results = ["owner.email", "phone_number", "home"]`
)

// showSpan gives a span as <field=value>.
func showSpan(span tool.Span) string {
	return "<" + span.Field + "=" + strings.Trim(marshal(*span.Hidden), `"`) + ">"
}

// An answerCase has the server's answer, and the members of the agent's after its status.
type answerCase struct{ name, structured, text, want string }

func (m *mailer) check(vault tool.Vault, args string, c answerCase) {
	m.Helper()
	if c.text == "" {
		m.say(false, c.structured)
	} else {
		m.say(false, c.structured, c.text)
	}
	got := strings.NewReplacer(`"content":[{"text":`, "text:", `,"type":"text"}]`, "", marshal(withheldNote), "withheld").Replace(m.mail(vault, args, showSpan))
	if want := `{"status":"ok",` + c.want + `}`; got != want {
		m.Errorf("%s:\n got %s\nwant %s", c.name, got, want)
	}
}

func TestAnEchoIsHidden(t *testing.T) {
	t.Parallel()
	m := newMailer(t, bodySchema, bodyKeys)
	for _, c := range []struct {
		values string
		answerCase
	}{
		{"a@b.example", answerCase{"values and keys", `{"A@B.example":["to a@b.example."]}`, "", `"value":{"<v=a@b.example>":["to <v=a@b.example>."]}`}},
		{"Zoë Strauß", answerCase{"spellings", "", `ZOË STRAUSS ?q=Zo%C3%AB+Strau%c3%9f Zo\u00eb Strau&szlig;`, `text:"<v=Zoë Strauß> ?q=<v=Zoë Strauß> <v=Zoë Strauß>"`}},
		{"Ada Park|Park Road|Park", answerCase{"overlaps", "", "At Ada Park Road", `text:"At <v=Ada Park><v=Park Road>"`}},
		{"Al", answerCase{"a short word", `{"total":"Al, also all"}`, "", `"value":{"total":"<v=Al>, also all"}`}},
		{"1", answerCase{"a digit", `{"a":1,"b":10}`, `{"c":[1,21]}`, `"value":{"a":"<v=1>","b":10},text:"{\"c\":[\"<v=1>\",21]}"`}},
		{"5551234", answerCase{"a long number in another", `{"a":15551234}`, "", `"value":{"a":"<v=15551234>"}`}},
		{"100000", answerCase{"a shorter one", `{"a":1000000,"b":"INV100000"}`, "", `"value":{"a":1000000,"b":"INV<v=100000>"}`}},
		{"2", answerCase{"parts of numbers", `{"delta":-2,"msg":"2 of 12 sent, v2.2","price":2.5}`, `{"a":[0.2,1e-2,2.0001],"b":"2,500 at 2:30. Got 2."}`,
			`"value":{"delta":-2,"msg":"<v=2> of 12 sent, v2.2","price":2.5},text:"{\"a\":[0.2,1e-2,2.0001],\"b\":\"2,500 at 2:30. Got <v=2>.\"}"`}},
		{"12", answerCase{"a date", "", "2026-12-12T10:12:12Z, order-12", `text:"2026-12-12T10:12:12Z, order-<v=12>"`}},
		{"520|1.5", answerCase{"more zeros, and a row", `{"a":520.0}`, "1.50 520.00 x,520,100", `"value":{"a":"<v=520>"},text:"<v=1.5> <v=520> x,<v=520>,100"`}},
		{"Will|Reading", answerCase{"a word of this call", `{"isReading":1,"to_Will":1,"will":"no user will","will_retry":true}`, "Willing, proofreading",
			`"value":{"isReading":1,"to_<v=Will>":1,"<v=Will>":"no user <v=Will>","will_retry":true},text:"Willing, proofreading"`}},
		{"Will", answerCase{"keys in a text", "", `{"will_retry":"{\"will_wait\":1}"}`, `text:"{\"will_retry\":\"{\\\"will_wait\\\":1}\"}"`}},
		{"Ren|Ян|Hopper", answerCase{"words of other shapes", "", "René январь shopper GraceHopper hopper2", `text:"René январь shopper Grace<v=Hopper> <v=Hopper>2"`}},
		{"ann@x.org", answerCase{"longer addresses", "", `joann@x.org, jo+ann@x.org ann@x.org.au. %20joann%40x.org`,
			`text:"<v=joann@x.org>, <v=jo+ann@x.org> <v=ann@x.org.au>. %20<v=joann@x.org>"`}},
		{"ann@x.org", answerCase{"no longer addresses", "", `'ann@x.org'. %20ann@x.org \nann@x.org to+ann%40x.org`,
			`text:"'<v=ann@x.org>'. %20<v=ann@x.org> \\n<v=ann@x.org> to+<v=ann@x.org>"`}},
		{`null|:|"`, answerCase{"JSON's own words", "", `{"a":null,"b":"null"}`, `text:"{\"a\":null,\"b\":\"<v=null>\"}"`}},
		{"ok|text|status", answerCase{"the envelope's words", "", "fine", `text:"fine"`}},
		{"nick", answerCase{"what looks like an escape", "", `{"a":"\nick"}`, `text:"{\"a\":\"<v=nick>\"}"`}},
		{"Ada", answerCase{"what looks like a URL's escape", "", `%Ada 致Ada様`, `text:"%<v=Ada> 致<v=Ada>様"`}},
		{"Acme [1, 2] Ltd", answerCase{"across JSON", "", `For Acme [1, 2] Ltd.`, `text:"For <v=Acme [1, 2] Ltd>."`}},
		{" ", answerCase{"a blank", "", `a b`, `text:"a b"`}},
	} {
		vault, body := tokens{}, ""
		for i, value := range strings.Split(c.values, "|") {
			name := fmt.Sprint("V_", i+1)
			vault[name], body = value, body+name+" "
		}
		m.check(vault, `{"body":"`+body+`"}`, c.answerCase)
	}
}

func TestALaterAnswerKeepsItsOwnWords(t *testing.T) {
	t.Parallel()
	m := newMailer(t, bodySchema, bodyKeys)
	vault := newKeepingVault(tokens{"NAME_1": "Will", "NAME_2": "Mark", "NAME_3": "Lovelace", "NAME_4": "ada", "CITY_1": "Reading", "CITY_2": "Nice"})
	m.mail(vault, `{"body":"NAME_1 NAME_2 NAME_3 NAME_4 CITY_1 CITY_2"}`, showSpan)
	const ordinary = `{"mark":"read","text":"We will mark it as read. Proofreading and spreading are nice.","threading":"on","will_retry":true}`
	for _, c := range []answerCase{
		{"ordinary words", ordinary, "", `"value":` + ordinary},
		{"the same in a text", "", ordinary, `text:` + marshal(ordinary)},
		{"echoes", `{"Mark":"Will's in READING"}`, "lovelace, ada, Ada",
			`"value":{"<name=Mark>":"<name=Will>'s in <city=Reading>"},text:"<name=Lovelace>, <name=ada>, <name=ada>"`},
	} {
		m.check(vault, `{}`, c)
	}
}

func TestAValueThatWasSentInAWordOrANumberIsHiddenThere(t *testing.T) {
	t.Parallel()
	m := newMailer(t, bodySchema, bodyKeys)
	vault := newKeepingVault(tokens{"V_1": "Will", "V_2": "4711", "V_3": "815", "V_4": "hopper", "V_5": "333"})
	c := answerCase{"joined", "", "éWill 0.4711 815,000 hopperé 333 0.333", `text:"é<v=Will> 0.<v=4711> <v=815>,000 <v=hopper>é <v=333> 0.333"`}
	m.check(vault, `{"body":"éV_1 0.V_2 V_3,000 V_4é V_5"}`, c)
	m.check(vault, `{}`, c)
}

func TestWhatIsAroundANamedFieldStays(t *testing.T) {
	t.Parallel()
	m := newMailer(t, bodySchema, bodyKeys+`personal_results = ["contacts.email", "contacts.first_name"]`)
	m.check(tokens{"V_1": "Ada"}, `{"body":"V_1"}`, answerCase{"an echo", `{"Ada":1,"contacts":[]}`, "", `"value":{"<v=Ada>":1,"contacts":[]}`})
	const totals = `"links":{"contacts":"https://x/contacts?page=2"},"more":{"contacts":true},"pages":{"contacts":"1"},"total":{"contacts":25}}`
	for _, c := range []answerCase{
		{"counts and links", `{"contacts":[{"email":"a@b.c"}],` + totals, "", `"value":{"contacts":[{"email":"<email=a@b.c>"}],` + totals},
		{"texts that may be records", `{"data":{"contacts":["5551234","https://x/a%40b.c"]}}`, "",
			`"value":{"data":{"contacts":["<email=5551234>","<email=https://x/a%40b.c>"]}}`},
		{"keys", `{"contacts":[{"first_name":"Name","id":1,"name":"x"},{"Id":2,"Name":"y","firstName":"Id"}],"displayName":1}`, "",
			`"value":{"contacts":[{"first_name":"<first_name=Name>","id":1,"name":"x"},{"Id":2,"Name":"y","firstName":"<first_name=Id>"}],"displayName":1}`},
		{"a name as a key", `{"contacts":[{"first_name":"Ada"}],"seen":{"Ada":1}}`, "",
			`"value":{"contacts":[{"first_name":"<first_name=Ada>"}],"seen":{"<first_name=Ada>":1}}`},
		{"an empty list", `{"contacts":[]}`, "No contacts found", `"value":{"contacts":[]},text:"No contacts found"`},
		{"null", `{"contacts":null}`, "No contacts found", `"value":{"contacts":null},text:"No contacts found"`},
		{"only a count", `{"contacts":1,"tags":[]}`, "Found a@b.c", `"note":withheld,"value":{"contacts":1,"tags":[]}`},
		{"records without the field", `{"contacts":[{"id":1}]}`, "Found a@b.c", `"note":withheld,"value":{"contacts":[{"id":1}]}`},
	} {
		m.check(tokens{}, `{}`, c)
	}
}

func TestANamedFieldIsForLookupUnlessItIsAnEcho(t *testing.T) {
	t.Parallel()
	m := newMailer(t, bodySchema, bodyKeys+resultKeys)
	vault := newKeepingVault(tokens{"EMAIL_1": "a@b.c", "STREET_1": "Elm St"})
	m.say(false, `{"home":["new@b.c","a@b.c","Elm St"],"text":"new@b.c a@b.c Elm St"}`)
	for _, args := range []string{`{"body":"EMAIL_1 STREET_1"}`, `{}`} {
		got := m.mail(vault, args, func(span tool.Span) string { return fmt.Sprint(span.Lookup) })
		if want := `{"home":["true","true","false"],"text":"true true false"}`; !strings.Contains(got, want) {
			t.Errorf("%s: got %s; want %s", args, got, want)
		}
	}
}

func TestNamedFieldsAreHidden(t *testing.T) {
	t.Parallel()
	m := newMailer(t, bodySchema, resultKeys)
	for _, c := range []answerCase{
		{"lists and prose", `{"owner":[{"email":"a@b.c","id":1}],"email":"shop"}`, "Found A@B.C",
			`"value":{"email":"shop","owner":[{"email":"<email=a@b.c>","id":1}]},text:"Found <email=a@b.c>"`},
		{"wrapped and respelled", `{"data":{"phoneNumber":5551234}}`, "", `"value":{"data":{"phoneNumber":"<phone_number=5551234>"}}`},
		{"an object", `{"home":{"Ada":true,"floor":1,"lines":["Elm St",""],"zip":null},"n":1}`, "",
			`"value":{"home":{"<home=Ada>":"<home=true>","floor":"<home=1>","lines":["<home=Elm St>",""],"zip":null},"n":1}`},
		{"text in place of an object", `{"owner":"Ada, a@b.c"}`, "", `"value":{"owner":"<email=Ada, a@b.c>"}`},
		{"JSON in place of an object", `{"owner":"{\"email\":\"a@b.c\",\"id\":1}"}`, "", `"value":{"owner":"{\"email\":\"<email=a@b.c>\",\"id\":1}"}`},
		{"a repeating block", `{"home":"Elm"}`, `{"home": "Elm"}`, `"value":{"home":"<home=Elm>"}`},
		{"a block of JSON", "", `[{"home": 12, "home": "Elm"}]`, `text:"[{\"home\": \"<home=12>\", \"home\": \"<home=Elm>\"}]"`},
		{"broken JSON in prose", "", `Elm: {"home":"Elm", …`, `text:"<home=Elm>: {\"home\":\"<home=Elm>\", …"`},
		{"an empty field", `{"home":null}`, "No home", `"value":{"home":null},text:"No home"`},
		{"no field, in JSON", "", `{"found":[]}`, `text:"{\"found\":[]}"`},
		{"no field, and prose", `{"found":1}`, "Lives on Elm", `"note":withheld,"value":{"found":1}`},
		{"only prose", "", "Lives on Elm", `"note":withheld`},
		{"wrapped prose", `{"result":"Lives on Elm"}`, "", `"note":withheld`},
	} {
		m.check(tokens{}, `{}`, c)
	}

	m.say(false, `{"home":"Elm"}`)
	if result, err := m.call("mail", nil); err != nil || string(result.JSON) != `{"status":"ok","value":{"home":"Elm"}}` || result.Personal != nil {
		t.Errorf("a person gets %s, %v", result.JSON, err)
	}
}

func TestAnErrorHasTheTokensOfItsCall(t *testing.T) {
	t.Parallel()
	m := newMailer(t, bodySchema, bodyKeys+resultKeys)
	want := func(words string) {
		t.Helper()
		if got := m.mail(tokens{"EMAIL_1": "a@b.example"}, `{"body":"EMAIL_1"}`, showSpan); !strings.Contains(got, words) {
			t.Errorf("got %s; want %s", got, words)
		}
	}
	m.say(true, `{"home":"Elm"}`, "A@B.example or xa@b.example2 is not on Elm")
	want(`"value":{"home":"[personal]"},"content":[{"text":"EMAIL_1 or [personal] is not on [personal]"`)
	m.say(true, "", "No such customer")
	want("No such customer")
	m.reject(`bad address "a%40b.example"`)
	want(`bad address \"EMAIL_1\"`)
	m.reject("no x1 Elm St2")
	if got := m.mail(tokens{"STREET_1": "1 Elm St"}, `{"body":"STREET_1"}`, showSpan); !strings.Contains(got, "no x STREET_1 2") {
		t.Errorf("the token is not kept from its neighbours in %s", got)
	}
}

// Every value is made of letters that nothing else in an answer has, so any that is left is a leak.
func TestNoValueIsLeftInAnyAnswer(t *testing.T) {
	t.Parallel()
	m := newMailer(t, bodySchema, bodyKeys+resultKeys)
	random := rand.New(rand.NewPCG(17, 1))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	leak := regexp.MustCompile(`(?i)[qzжя𐐨]|043[6]|044f|d801|%d[01]|777`)
	newValue := func() string {
		if random.IntN(6) == 0 {
			return fmt.Sprint(7770 + random.IntN(10))
		}
		value := pick("q", "Z", "ж")
		for range 1 + random.IntN(4) {
			value += pick("", "", " ", "@", ".", `"`, `\`, "+", "%", "&", "<", "/", "\n", "'", "{", "[1]") + pick("q", "Z", "ж", "Я", "𐐨")
		}
		return value
	}
	asASCII := func(text string) (escaped string) {
		for _, unit := range utf16.Encode([]rune(text)) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}
	same := func(text string) string { return text }
	cases := []func(string) string{same, strings.ToUpper, strings.ToLower}
	escapes := []func(string) string{same, same, url.QueryEscape, url.PathEscape, html.EscapeString, asASCII, func(text string) string { return marshal(text) }}

	for range 300 {
		values := []string{newValue(), newValue(), newValue()}
		// In lower case, a short word is an echo only if this call restored it.
		if !strings.ContainsFunc(values[2], func(r rune) bool { return !unicode.IsLetter(r) }) {
			values[2] = strings.ToLower(values[2])
		}
		echo := func() string {
			text := cases[random.IntN(len(cases))](pick(values...))
			for range 2 {
				text = escapes[random.IntN(len(escapes))](text)
			}
			return pick("", "to ", "(", "\n", "語") + text + pick("", ".", " now", `"`)
		}
		var tree func(depth int) any
		tree = func(depth int) any {
			switch kind := random.IntN(5); {
			case depth == 0 || kind == 0:
				return echo()
			case kind == 1:
				return []any{tree(depth - 1), nil, 12}
			case kind == 2:
				return marshal([]any{tree(depth - 1)})
			default:
				return map[string]any{echo(): true, "more": tree(depth - 1)}
			}
		}
		var named any = values[2]
		if jsonNumber.MatchString(values[2]) {
			named = json.Number(values[2])
		}
		record := marshal(map[string]any{"owner": []any{map[string]any{"email": named}}, "rest": tree(3)})
		m.fault.Store(nil)
		switch isError := random.IntN(3) == 0; random.IntN(5) {
		case 0:
			values = values[:2]
			m.reject(echo() + " " + marshal([]any{tree(2)}))
		case 1, 2:
			m.say(isError, "", echo(), record)
		default:
			m.say(isError, record, echo(), record, marshal([]any{tree(2)}))
		}

		got := m.mail(tokens{"A_1": values[0], "B_1": values[1]}, `{"body":"A_1, B_1"}`, func(tool.Span) string { return "T_1" })
		var answer struct{ Content []struct{ Text string } }
		if err := json.Unmarshal([]byte(got), &answer); err != nil || leak.MatchString(got) || !strings.Contains(got, "_1") && !strings.Contains(got, standIn) {
			t.Fatalf("%q give %s, %v", values, got, err)
		}
		if len(answer.Content) > 1 && !json.Valid([]byte(answer.Content[1].Text)) {
			t.Fatalf("%q break the JSON in a text: %s", values, got)
		}
	}
}
