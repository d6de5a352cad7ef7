package cli

import "testing"

func TestOnlyASmallHeapGetsMoreHeadroom(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 200, 4: 200, 10: 160, 13: 120, 16: 100, 300: 100} {
		if got := gcPercent(liveMiB << 20); got != want {
			t.Errorf("%d MiB of live heap gave GOGC=%d, want %d", liveMiB, got, want)
		}
	}
}
