package arguments

import (
	"encoding/json"
	"flag"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const orderSchema = `{"type":"object","additionalProperties":false,"required":["id"],
	"$defs":{"line":{"type":"object","additionalProperties":false,"required":["sku"],
		"properties":{"sku":{"type":"string","minLength":1},"quantity":{"type":"integer"},"parts":{"type":"array","items":{"$ref":"#/$defs/line"}}}}},
	"properties":{
		"id":{"type":"string","minLength":1},
		"key":{"type":"string","minLength":1},
		"note":{"type":"string"},
		"limit":{"type":"integer","maximum":50},
		"price":{"type":"number"},
		"urgent":{"type":"boolean"},
		"size":{"enum":[1,2,"many"]},
		"code":{"pattern":"^[a-z]+$"},
		"params":{"type":"array","items":{}},
		"credit":{"anyOf":[{"type":"integer","maximum":50},{"type":"null"}]},
		"either":{"anyOf":[{"type":"integer"},{"type":"string"}]},
		"pair":{"type":"array","prefixItems":[{"type":"string"},{"type":"integer"}]},
		"range":{"type":"object","properties":{"from":{"type":"integer"}}},
		"names":{"anyOf":[{"type":"array"},{"type":"string","maxLength":0}]},
		"filter":{"type":"object","additionalProperties":{"type":"integer"}},
		"shape":{"oneOf":[
			{"type":"object","required":["radius"],"properties":{"radius":{"type":"integer"},"label":{"type":"integer"}}},
			{"type":"object","required":["side"],"properties":{"side":{"type":"integer"},"label":{"type":"string"}}}]},
		"lines":{"type":"array","items":{"$ref":"#/$defs/line"}}}}`

func accept(t interface{ Fatal(...any) }, schema, args string) (string, error) {
	s, err := Compile([]byte(schema))
	if err != nil {
		t.Fatal(err)
	}
	sent, err := Decode([]byte(args))
	if err != nil {
		t.Fatal(err)
	}
	accepted, refusal := s.Accept(sent, false)
	encoded, err := json.Marshal(accepted)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded), refusal
}

func TestWhatClientsSendIsAccepted(t *testing.T) {
	for sent, want := range map[string]string{
		`"params":null,"limit":null,"key":"","urgent":"","lines":""`: ``,
		`"toolCallId":"call_1","wait_for_previous":true`:             ``,
		`"limit":"5","price":" 1.50 ","urgent":"false"`:              `,"limit":5,"price":1.50,"urgent":false`,
		`"price":"12345678901234567890.10"`:                          `,"price":12345678901234567890.10`,
		`"params":"[7,\"8\",null]"`:                                  `,"params":[7,"8",null]`,
		`"range":{"from":null}`:                                      ``,
		`"limit":null,"range":{}`:                                    `,"range":{}`,
		`"size":"2"`:                                                 `,"size":2`,
		`"credit":"5"`:                                               `,"credit":5`,
		`"credit":""`:                                                ``,
		`"pair":["1","2"]`:                                           `,"pair":["1",2]`,
		`"shape":{"side":"2","label":"3"}`:                           `,"shape":{"label":"3","side":2}`,
		`"lines":[{"sku":"1","quantity":null,"parts":"[{\"sku\":\"2\",\"quantity\":\"3\"}]"}]`: `,"lines":[{"parts":[{"quantity":3,"sku":"2"}],"sku":"1"}]`,

		// What is valid keeps its meaning beside what is not.
		`"limit":null,"note":"","params":["5","",null]`: `,"note":"","params":["5","",null]`,
	} {
		got, err := accept(t, orderSchema, `{"id":"7",`+sent+`}`)
		var gotValue, wantValue any
		_, _ = json.Unmarshal([]byte(got), &gotValue), json.Unmarshal([]byte(`{"id":"7"`+want+`}`), &wantValue)
		if err != nil || !reflect.DeepEqual(gotValue, wantValue) || !strings.Contains(got, strings.TrimPrefix(want, ",")) {
			t.Errorf("%s gives %s, %v", sent, got, err)
		}
	}
	const kept = `{"credit":null,"either":"5","id":"7"}`
	if got, err := accept(t, orderSchema, `{"limit":null,`+kept[1:]); err != nil || got != kept {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWhatIsAmbiguousOrWrongStaysRefused(t *testing.T) {
	for sent, want := range map[string]string{
		`{"id":null}`:                             "`id` must be string, not null",
		`{"id":""}`:                               "`id` is too short",
		`{"id":7}`:                                "`id` must be string, not number",
		`{"id":"7","limit":"five"}`:               "`limit` must be integer, not string",
		`{"id":"7","limit":"007"}`:                "`limit` must be integer, not string",
		`{"id":"7","limit":"1,000"}`:              "`limit` must be integer, not string",
		`{"id":"7","limit":"5 6"}`:                "`limit` must be integer, not string",
		`{"id":"7","limit":"1.5"}`:                "`limit` must be integer, not number",
		`{"id":"7","limit":"1e999999"}`:           "`limit` must be integer, not string",
		`{"id":"7","limit":"500"}`:                "`limit` must be at most 50",
		`{"id":"7","credit":"500"}`:               "`credit` must be at most 50",
		`{"id":"7","credit":"null"}`:              "`credit` must be integer, not string",
		`{"id":"7","code":"123"}`:                 "`code` must match",
		`{"id":"7","names":"a"}`:                  "arguments: `names` must be array, not string",
		`{"id":"7","params":"7"}`:                 "`params` must be array, not string",
		`{"id":"7","filter":{"owner":null}}`:      "`filter.owner` must be integer, not null",
		`{"id":"7","filter":"{\"a\":1,\"a\":2}"}`: "`filter` must be object, not string",
		`{"id":"7","lines":[null]}`:               "`lines.0` must be object, not null",
		`{"id":"7","sessionId":null}`:             "unknown: `sessionId`",

		`{"id":"7","lines":[{"sku":"1","toolCallId":"1"}]}`: "unknown: `lines.0.toolCallId`",

		// A plan's arguments are decoded again, under the same limit.
		`{"id":"7","params":"` + strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth) + `"}`: "`params` must be array, not string",
	} {
		if _, err := accept(t, orderSchema, sent); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", sent, err, want)
		}
	}
	if _, err := accept(t, orderSchema, `{"limit":null,"price":"1","toolCallId":"1"}`); err == nil || err.Error() != "invalid arguments: `id` is required" {
		t.Errorf("the refusal names more than the fault that is left: %v", err)
	}
}

func TestOtherSchemas(t *testing.T) {
	for _, c := range []struct{ name, schema, sent, want string }{
		{"an open schema gets the extras", `{"type":"object"}`, `{"toolCallId":"1"}`, `{"toolCallId":"1"}`},
		{"a tool's own argument is no extra", `{"type":"object","additionalProperties":false,"properties":{"wait_for_previous":{"type":"boolean"}}}`,
			`{"toolCallId":"1","wait_for_previous":"true"}`, `{"wait_for_previous":true}`},
		{"draft 7", `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":{
			"a":{"type":"array","items":{"type":"integer"}},"b":{"type":"array","items":[{"type":"boolean"}]}}}`,
			`{"a":["1"],"b":"[\"true\"]"}`, `{"a":[1],"b":[true]}`},
		{"a reference to itself", `{"type":"object","$defs":{"n":{"anyOf":[{"$ref":"#/$defs/n"},{"allOf":[{"type":"integer"}]}]}},
			"properties":{"a":{"$ref":"#/$defs/n"}}}`, `{"a":"1"}`, `{"a":1}`},
	} {
		if got, err := accept(t, c.schema, c.sent); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v", c.name, got, err)
		}
	}
}

func TestARepairThatTakesTooMuchWorkIsGivenUp(t *testing.T) {
	const tree = `{"type":"object","properties":{"a":{"$ref":"#/$defs/n"}},"$defs":{"n":{"anyOf":[{"type":"integer"},
		{"type":"object","properties":{"a":{"$ref":"#/$defs/n"}}},{"type":"object","properties":{"a":{"$ref":"#/$defs/n"},"b":{}}}]}}}`
	nested := func(depth int, leaf string) string {
		return strings.Repeat(`{"a":`, depth) + leaf + strings.Repeat("}", depth)
	}
	if got, err := accept(t, tree, nested(5, `"1"`)); err != nil || got != nested(5, "1") {
		t.Errorf("got %s, %v", got, err)
	}
	if got, err := accept(t, tree, nested(13, `"1"`)); err == nil || got != nested(13, `"1"`) {
		t.Errorf("got %s, %v", got, err)
	}
	lines := strings.Repeat(`{"sku":"1","quantity":"2","parts":null},`, 10_000)
	if _, err := accept(t, orderSchema, `{"id":"7","lines":[`+lines+`{"sku":"1"}]}`); err != nil {
		t.Errorf("a long call is refused: %.200v", err)
	}
}

// A valid call that is respelled in every habit of a client comes back as it was.
func TestRespelledArgumentsComeBackAsTheyWere(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		text := func(value any) string {
			encoded, _ := json.Marshal(value)
			return string(encoded)
		}
		respell := func(value any) any {
			if rapid.Bool().Draw(t, "as text") {
				return text(value)
			}
			return value
		}
		optional := func(clean, sent map[string]any, name string, value, spelled any) {
			switch rapid.IntRange(0, 3).Draw(t, name) {
			case 0:
				sent[name] = nil
			case 1:
				sent[name] = ""
			case 2:
				clean[name], sent[name] = value, respell(spelled)
			}
		}
		word := rapid.SampledFrom([]string{"5", "true", "[1]", "{}", "null", "a"})
		cleanLines, sentLines := []any{}, []any{}
		for range rapid.IntRange(0, 3).Draw(t, "lines") {
			sku, quantity := word.Draw(t, "sku"), rapid.Int64().Draw(t, "quantity")
			clean, sent := map[string]any{"sku": sku}, map[string]any{"sku": sku}
			optional(clean, sent, "quantity", quantity, quantity)
			cleanLines, sentLines = append(cleanLines, clean), append(sentLines, respell(sent))
		}
		id, params, urgent := word.Draw(t, "id"), rapid.SliceOf(word).Draw(t, "params"), rapid.Bool().Draw(t, "urgent")
		clean, sent := map[string]any{"id": id}, map[string]any{"id": id, "toolCallId": "1"}
		optional(clean, sent, "lines", cleanLines, sentLines)
		optional(clean, sent, "params", params, params)
		optional(clean, sent, "urgent", urgent, urgent)
		if got, err := accept(t, orderSchema, text(sent)); err != nil || got != text(clean) {
			t.Fatalf("%s gives %s, %v", text(sent), got, err)
		}
	})
}
