// Command profiled is gatehouse, but each `serve` leaves Go's CPU and memory
// profiles beside the binary, as cpu.PID.prof and memory.PID.prof.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/cli"
)

func main() {
	var status int
	run := func() { status = cli.Main("profiled", nil) }
	if len(os.Args) < 2 || os.Args[1] != "serve" {
		run()
	} else if err := profile(run); err != nil {
		log.Fatal(err)
	}
	os.Exit(status)
}

func profile(run func()) error {
	create := func(kind string) (*os.File, error) {
		return os.Create(filepath.Join(filepath.Dir(os.Args[0]), fmt.Sprintf("%s.%d.prof", kind, os.Getpid())))
	}
	cpu, err := create("cpu")
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(cpu); err != nil {
		return err
	}
	run()
	pprof.StopCPUProfile()
	memory, err := create("memory")
	if err != nil {
		return err
	}
	runtime.GC() // the profile is as of the last collection
	return errors.Join(cpu.Close(), pprof.Lookup("allocs").WriteTo(memory, 0), memory.Close())
}
