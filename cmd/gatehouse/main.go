// Gatehouse stands between a team's AI agents and its data.
package main

import (
	"os"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/cli"
)

// version is set by the Makefile.
var version string

func main() {
	os.Exit(cli.Main(version))
}
