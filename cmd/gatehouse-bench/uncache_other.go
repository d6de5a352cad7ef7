//go:build !linux

package main

import (
	"errors"
	"os"
)

func dropCachedPages(*os.File) error { return errors.New("the benchmark needs Linux") }
