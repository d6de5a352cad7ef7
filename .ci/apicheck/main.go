// Apicheck fails on an incompatible change to a module's exported API.
//
//	apicheck MODULE_DIR BASELINE...    compare the module with each baseline
//	apicheck MODULE_DIR                print the module's API, as a baseline
//
// apidiff decides what is compatible. It compares one package at a time, and
// knows another package's types only by name. So it refuses a type that moved
// behind an alias, and misses a field that such a type lost. That is why both
// sides are first written as the declarations of one package: see declare.go.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "apicheck:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errors.New("usage: apicheck MODULE_DIR [BASELINE...]")
	}
	dir, baselines := args[0], args[1:]
	current, err := declareModule(dir)
	if err != nil {
		return err
	}
	if len(baselines) == 0 {
		_, err := fmt.Print(current)
		return err
	}
	var failures []error
	for _, file := range baselines {
		released, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		changes, err := incompatibleChanges(dir, string(released), current)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		if len(changes) > 0 {
			failures = append(failures, fmt.Errorf("these changes break programs written against %s:\n\t%s\n"+
				"Keep each released name, as an alias or a wrapper. Store_Tx stands for store.Tx", file, strings.Join(changes, "\n\t")))
		}
	}
	return errors.Join(failures...)
}
