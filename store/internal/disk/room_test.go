package disk

import "testing"

func TestRoomIsAmpleFarBelowAFileSizeLimit(t *testing.T) {
	const gib = 1 << 30
	for room, want := range map[Room]bool{
		{Free: gib, FileLimit: unlimited}:                 true,
		{Free: gib, FileLimit: 100 * gib, largest: gib}:   true,
		{Free: gib, FileLimit: gib + 1<<20, largest: gib}: false,
		{Free: 1 << 20, FileLimit: unlimited}:             false,
	} {
		if room.Ample() != want {
			t.Errorf("%+v: want %t", room, want)
		}
	}
}
