package arguments

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestCostCoversWhatDecodedArgumentsTake(t *testing.T) {
	nested := func(open, end string) string { return strings.Repeat(open, 60) + "0" + strings.Repeat(end, 60) }
	for _, item := range []string{`{}`, `0`, `[]`, `""`, `{"":0}`, nested(`{"":`, `}`), nested(`[`, `]`), `"` + strings.Repeat("x", 1000) + `"`} {
		raw := []byte(`{"a":[` + strings.Repeat(item+",", 100_000/len(item)) + `0]}`)
		before := liveBytes()
		args, err := Decode(raw)
		if took := liveBytes() - before; err != nil || took > min(Cost(raw), Kept(raw, args)) {
			t.Errorf("%.20s: %v; they take %d bytes, and are counted as %d and then %d", item, err, took, Cost(raw), Kept(raw, args))
		}
		runtime.KeepAlive(args)
	}
}

func TestPunctuationInATextCountsOnlyWhileItMayBeReadAsJSON(t *testing.T) {
	commas := strings.Repeat(",", 10_000)
	for start, counts := range map[string]bool{``: false, `a\"`: false, `a\\`: false, `[`: true, `\t{`: true, `\n[`: true, `\u005b`: true} {
		raw := []byte(`{"a":"b\\","c":"` + start + commas + `"}`)
		args, err := Decode(raw)
		if plain := 5 * len(raw); err != nil || Cost(raw) > plain != counts || Kept(raw, args) > plain {
			t.Errorf("%q: %v; counted as %d, and then as %d", start, err, Cost(raw), Kept(raw, args))
		}
	}
}

func TestAListFarPastItsLimitIsRefusedWithoutALookAtItsItems(t *testing.T) {
	schema, err := Compile([]byte(`{"type":"object","properties":{"all":{"type":"array","items":{"properties":{
		"ids":{"type":"array","maxItems":5,"items":{"type":"string"}}}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	args, _ := Decode([]byte(`{"all":[{},{"ids":[` + strings.Repeat("0,", 20_000) + `0]}]}`))
	if _, err := schema.Accept(args, false); fmt.Sprint(err) != "invalid arguments: `all.1.ids` has 20001 items, and takes at most 5: split the call" {
		t.Errorf("%.300v", err)
	}
}
