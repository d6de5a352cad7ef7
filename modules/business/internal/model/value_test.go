package model

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
)

func TestParseAndShow(t *testing.T) {
	for _, c := range []struct {
		kind     Kind
		in, want any
		shown    string
	}{
		{Text, "", nil, ""},
		{Date, "", nil, ""},
		{Number, nil, nil, ""},
		{Text, strings.Repeat("é", MaxText), strings.Repeat("é", MaxText), strings.Repeat("é", MaxText)},
		{Number, json.Number("9007199254740993"), int64(9007199254740993), "9,007,199,254,740,993"},
		{Money, json.Number("123450.0"), int64(123450), "1,234.50"},
		{Money, int64(-5), int64(-5), "-0.05"},
		{Money, int64(math.MinInt64), int64(math.MinInt64), "-92,233,720,368,547,758.08"},
		{Bool, false, false, "no"},
		{Date, "2026-12-25", "2026-12-25", "25 Dec 2026"},
		{Datetime, "2027-01-01T00:30:00.1234+01:00", "2026-12-31T23:30:00.123Z", "31 Dec 2026, 23:30 UTC"},
	} {
		f := &Field{Kind: c.kind}
		if got, err := f.Parse(c.in); got != c.want || err != nil || f.Show(got, "") != c.shown {
			t.Errorf("%s %v = %v, %v, shown as %q", c.kind, c.in, got, err, f.Show(got, ""))
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for kind, values := range map[Kind][]any{
		Text:     {json.Number("1"), "a\x00b", "\xff", strings.Repeat("a", MaxText+1), []any{}},
		Longtext: {strings.Repeat("a", MaxLongtext+1)},
		Money:    {json.Number("1.5"), json.Number("1.0e2"), json.Number("9223372036854775808"), "1", "", 1.0},
		Bool:     {"true", json.Number("1")},
		Date:     {"2026-02-30", "0000-01-01", "2026-1-2", "2026-12-25T00:00:00Z", true},
		Datetime: {"2026-12-25T10:00:00", "9999-12-31T23:59:59-01:00"},
		Select:   {"A", true},
		Ref:      {json.Number("1")},
	} {
		f := &Field{Kind: kind, Options: []string{"a"}, To: &Model{Name: "party"}}
		for _, v := range values {
			if got, err := f.Parse(v); err == nil {
				t.Errorf("%s took %v as %v", kind, v, got)
			}
		}
	}
}

func TestLabelAndFold(t *testing.T) {
	if got := (&Field{Name: "list_price_minor", Kind: Money}).Label(); got != "List price" {
		t.Errorf("label = %q", got)
	}
	if got := (&Field{Name: "tax_id", Kind: Text}).Label(); got != "Tax id" {
		t.Errorf("label = %q", got)
	}
	if got := (&Field{Name: "tax_rate_bp", Kind: Number}).Label(); got != "Tax rate" {
		t.Errorf("label = %q", got)
	}
	if Fold("STRASSE Ä") != Fold("Straße ä") {
		t.Error("texts that differ only in case fold differently")
	}
}
