package cli

import (
	"os"
	"runtime"

	"github.com/gatehouse/gatehouse/store"
)

// addProcessorForCommits gives Go one more processor than it has cores. SQLite waits for the
// disk in C, where the writer keeps its processor, so a core would idle during each commit.
func addProcessorForCommits(s *store.Store) {
	if s.Dialect() == store.SQLite && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
}
