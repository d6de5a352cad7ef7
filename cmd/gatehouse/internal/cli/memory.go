package cli

import (
	"os"
	"runtime/debug"
)

// softMemoryLimit is the one that the gateway's budgets are made for. It leaves a quarter of
// 512 MiB to what Go doesn't count: the program's text, SQLite and the SQL parser.
const softMemoryLimit = 384 << 20

// limitMemory keeps garbage from doubling what requests hold. It is only for the commands
// that serve callers: an import may rightly need more.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
}
