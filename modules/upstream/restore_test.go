package upstream

import (
	"errors"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	strictSchema = `{"type":"object","$defs":{
		"address":{"type":"string","format":"email","pattern":"@"},
		"person":{"type":"object","properties":{"email":{"$ref":"#/$defs/address"},"role":{"type":"string"},"deputy":{"$ref":"#/$defs/person"}}}},
	"properties":{
		"to":{"$ref":"#/$defs/address","description":"Who gets it."},
		"from":{"$ref":"#/$defs/address"},
		"cc":{"type":["array","null"],"items":{"$ref":"#/$defs/person"}},
		"boss":{"$ref":"#/$defs/person"},
		"zip":{"type":["string","null"],"maxLength":5},
		"phone":{"oneOf":[{"type":"string","pattern":"^\\+"},{"type":"string","pattern":"^0"}]},
		"account":{"type":"integer"},
		"fill":{"type":"object","additionalProperties":{"type":"string","minLength":10}},
		"body":{"type":"string"},
		"subject":{"type":"string"}}}`
	strictKeys = `personal = ["to", "cc.email", "boss", "boss.email", "zip", "phone", "account", "fill", "body"]`
)

func TestOnlyPersonalArgumentsTakeTokens(t *testing.T) {
	t.Parallel()
	input := string(newMailer(t, strictSchema, strictKeys).find("mail").Input)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(input))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := errors.Join(err, compiler.AddResource("urn:input", document)); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("urn:input")
	for args, valid := range map[string]bool{
		`{"to":"EMAIL_1","zip":"POSTCODE_1","phone":"PHONE_1","account":"NUMBER_1","fill":{"a":"NAME_1"}}`: true,
		`{"cc":[{"email":"EMAIL_1"}],"boss":{"email":"EMAIL_1"}}`:                                          true,
		`{"to":"a@example.com","zip":null,"phone":"+1","account":7,"cc":null}`:                             true,
		`{"to":"nobody"}`:                         false,
		`{"zip":"123456"}`:                        false,
		`{"account":"x"}`:                         false,
		`{"from":"EMAIL_1"}`:                      false,
		`{"cc":[{"deputy":{"email":"EMAIL_1"}}]}`: false,
	} {
		value, _ := jsonschema.UnmarshalJSON(strings.NewReader(args))
		if err := schema.Validate(value); (err == nil) != valid {
			t.Errorf("%s gives %v", args, err)
		}
	}
	if !strings.Contains(input, `Who gets it.\n`+tokenHint) || !strings.Contains(input, `"subject":{"type":"string"}`) {
		t.Errorf("want the hint on personal arguments alone: %s", input)
	}
}

func TestTheServerAndTheApproverGetValuesOnlyInPersonalArguments(t *testing.T) {
	t.Parallel()
	m := newMailer(t, strictSchema, strictKeys)
	step := m.prepare(tokens{"EMAIL_1": "ada@example.com", "NAME_1": "EMAIL_1", "NUMBER_1": "4711"}, `{"to":"EMAIL_1","subject":"EMAIL_1",
		"cc":[{"email":"EMAIL_1","role":"NAME_1"}],"boss":{"email":"NAME_1"},"account":"NUMBER_1","zip":"NUMBER_1","body":"At EMAIL_1, ITEM_1."}`)
	const want = `{"account":4711,"body":"At ada@example.com, ITEM_1.","boss":{"email":"EMAIL_1"},` +
		`"cc":[{"email":"ada@example.com","role":"NAME_1"}],"subject":"EMAIL_1","to":"ada@example.com","zip":"4711"}`
	effect, err := step.Preview(t.Context())
	m.must(err)
	_, err = step.Run(t.Context(), tool.Scope{})
	m.must(err)
	if got := string(*m.received.Load()); got != want || strings.Join(strings.Fields(effect.Statement), "") != strings.ReplaceAll(want, " ", "") {
		t.Errorf("the server got %s, and the approver %s; want %s", got, effect.Statement, want)
	}

	m.must(m.upgrade(`personal = ["to", "subject"]`))
	_, err = m.prepare(nil, `{}`).Run(t.Context(), tool.Scope{Approval: &tool.Approval{Witness: effect.Witness}})
	if e, ok := errors.AsType[*tool.Error](err); !ok || e.Class != tool.ClassConflict {
		t.Errorf("an approval for other personal arguments gives %v", err)
	}
}

func TestAPersonalArgumentThatTheSchemaLacksRefusesTheInstall(t *testing.T) {
	t.Parallel()
	m := newMailer(t, strictSchema, "")
	for _, path := range []string{"bcc", "cc.name", "to.email"} {
		err := m.upgrade(`personal = ["` + path + `"]`)
		if want := "far.toml:18: `mail` has no argument `" + path + "`; its arguments are"; err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}
