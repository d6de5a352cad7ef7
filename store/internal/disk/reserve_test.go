package disk

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestTheReserveTakesWhatItCanAndGivesItUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "g.db")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	f := Of(path)
	refill := func(free int64, create bool) {
		room := f.Room()
		room.Free, room.FullReserve = free, 1<<20
		f.Refill(room, create)
	}
	want := func(size int64) {
		t.Helper()
		var file syscall.Stat_t
		err := syscall.Stat(path+ReserveSuffix, &file)
		if err != nil || file.Size != size || file.Mode&0o777 != 0o600 || f.Room().Reserved != size {
			t.Fatalf("the reserve has %d bytes and mode %o (%v), want %d and 600", file.Size, file.Mode, err, size)
		}
	}
	refill(1<<30, false)
	if f.Release(); f.Room().HasReserve {
		t.Fatal("a reserve was made unasked")
	}
	refill(8192, true)
	want(8192)
	refill(4096, false)
	want(8192 + 4096)
	refill(1<<30, false)
	want(1 << 20)
	f.Release()
	want(0)
	refill(1<<30, false)
	want(1 << 20)
}
