package excerpt

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestAnyPayloadIsBoundedAndSaysWhatItLost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		return strings.Repeat([]string{"a", "é", "😀", "\x01", `"`, "<", "a\n"}[random.IntN(7)], random.IntN(2<<random.IntN(14)))
	}
	value := func() any {
		switch random.IntN(4) {
		case 0:
			return []any{"first", text(), text()}
		case 1:
			return map[string]any{"a": text()}
		default:
			return text()
		}
	}
	for range 300 {
		sent := map[string]any{}
		for i := range random.IntN(2 << random.IntN(6)) {
			sent[fmt.Sprint("member", i)] = value()
		}
		if random.IntN(10) == 0 {
			sent[text()] = "named at length"
		}
		payload, _ := json.Marshal(sent)
		bounded := Cuts{}.Payload(payload)
		var kept map[string]any
		if err := json.Unmarshal(bounded, &kept); err != nil || len(bounded) > 20<<10 {
			t.Fatalf("%d bytes, %v: %.500s", len(bounded), err, bounded)
		}
		cuts := In(bounded)
		for name, whole := range sent {
			start, stays := kept[name]
			cut, wasCut := cuts[name]
			wholeText, isText := whole.(string)
			switch {
			case !stays:
				if cuts[Whole].SHA256 != fmt.Sprintf("%x", sha256.Sum256(payload)) {
					t.Fatalf("%.20s is gone without a note", name)
				}
			case !wasCut:
				if !reflect.DeepEqual(start, whole) {
					t.Fatalf("%s has changed without a note", name)
				}
			case isText:
				want := Cut{Bytes: len(wholeText), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(wholeText)))}
				if got := start.(string); cut != want || len(got) < 600 || !strings.HasPrefix(wholeText, got) {
					t.Fatalf("%s: %+v, and a start of %d bytes", name, cut, len(got))
				}
			default:
				encoded, _ := json.Marshal(whole)
				if reflect.TypeOf(start) != reflect.TypeOf(whole) || cut.Bytes != len(encoded) || cut.Start == "" || !strings.HasPrefix(string(encoded), cut.Start) {
					t.Fatalf("%s: %+v, and %.100v", name, cut, start)
				}
			}
		}
	}
}

func TestAListKeepsItsFirstItems(t *testing.T) {
	payload := `{"params":[1,"two","` + strings.Repeat("3", 5000) + `",4]}`
	if got := string(Cuts{}.Payload([]byte(payload))); !strings.HasPrefix(got, `{"params":[1,"two"],"_cut":{"params":{"bytes":5014,`) {
		t.Error(got)
	}
}
