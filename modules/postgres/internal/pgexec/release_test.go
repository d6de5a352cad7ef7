package pgexec

import (
	"strconv"
	"testing"
)

func TestOnlyReleasedRowsAreWrittenOver(t *testing.T) {
	t.Parallel()
	p := open(t, newDatabase(t, ""))
	kept := map[string]Result{}
	for n := range 20 {
		result, err := p.Read(t.Context(), session("a"), statement("SELECT $1::int AS n", strconv.Itoa(n)))
		if err != nil {
			t.Fatal(err)
		}
		if n%2 == 0 {
			result.Release()
		} else {
			kept[`[{"n":`+strconv.Itoa(n)+`}]`] = result
		}
	}
	for want, result := range kept {
		if string(result.Rows) != want {
			t.Errorf("%s became %s", want, result.Rows)
		}
	}
}
