package cli

import (
	"os"
	"runtime/debug"
)

// softMemoryLimit is the one that the gateway's budgets are made for. The rest of 512 MiB
// is for what Go doesn't count: the program's text, SQLite, and above all the SQL parser.
const softMemoryLimit = 288 << 20

// limitMemory keeps garbage from doubling what requests hold. It is only for the commands
// that serve callers: an import may rightly need more.
func limitMemory() {
	returnLargeBlocks()
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
}
