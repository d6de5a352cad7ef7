// Gatehouse stands between a team's AI agents and its data.
package main

import "github.com/gatehouse/gatehouse/cmd/gatehouse/app"

// version is set by the Makefile.
var version string

func main() {
	app.Main(version)
}
