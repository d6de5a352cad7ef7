package csvfile

import "testing"

func TestACellNeverStartsAFormula(t *testing.T) {
	for _, text := range []string{"=1+1", "+1", "-1+A1", "@SUM(A1)", " =1", "\t1", "\r1", "＝1", "-1\n=2"} {
		if got := Guard(text); got != "'"+text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{"", "a=b", "-12.50", "2026-01-31"} {
		if got := Guard(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
