package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minHeadroom is the least garbage between two collections. Each has the same 10 MiB or so of
// schemas, catalogs and tables to mark, and slows the calls beside it by milliseconds.
const minHeadroom = 16 << 20

// keepHeadroom makes a small heap collect less often. A higher GOGC would do that too,
// but would also let a large one grow.
func keepHeadroom() {
	if os.Getenv("GOGC") == "" {
		setHeadroom(100)
	}
}

// setHeadroom runs again after each collection.
func setHeadroom(percent int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	if want := gcPercent(live[0].Value.Uint64()); want != percent {
		percent = want
		debug.SetGCPercent(percent)
	}
	// The object holds a pointer, so that it shares its memory with no other.
	runtime.AddCleanup(new(*byte), setHeadroom, percent)
}

// gcPercent moves in steps, as each change stops every goroutine.
func gcPercent(liveBytes uint64) int {
	const step, least, most = 20, 100, 200
	percent := int(100 * minHeadroom / max(liveBytes, 1))
	return min(max(percent-percent%step, least), most)
}
