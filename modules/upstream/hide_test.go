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

func (m *mailer) check(vault tokens, args string, c answerCase) {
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
		{"123456", answerCase{"part of a number", `{"a":91234567}`, "", `"value":{"a":"<v=91234567>"}`}},
		{`null|:|"`, answerCase{"JSON's own words", "", `{"a":null,"b":"null"}`, `text:"{\"a\":null,\"b\":\"<v=null>\"}"`}},
		{"ok|text|status", answerCase{"the envelope's words", "", "fine", `text:"fine"`}},
		{"nick", answerCase{"what looks like an escape", "", `{"a":"\nick"}`, `text:"{\"a\":\"<v=nick>\"}"`}},
		{"Ada", answerCase{"what looks like a URL's escape", "", `%Ada éAdaé`, `text:"%<v=Ada> é<v=Ada>é"`}},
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
		m.check(nil, `{}`, c)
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
	m.say(true, `{"home":"Elm"}`, "xA@B.example2 is not on Elm")
	want(`"value":{"home":"[personal]"},"content":[{"text":"x EMAIL_1 2 is not on [personal]"`)
	m.say(true, "", "No such customer")
	want("No such customer")
	m.reject(`bad address "a%40b.example"`)
	want(`bad address \"EMAIL_1\"`)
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
		echo := func() string {
			text := cases[random.IntN(len(cases))](pick(values...))
			for range 2 {
				text = escapes[random.IntN(len(escapes))](text)
			}
			return pick("", "to ", "(", "\n", "é") + text + pick("", ".", " now", `"`)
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
