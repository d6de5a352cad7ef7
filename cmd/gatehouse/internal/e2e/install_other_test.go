//go:build !linux

package e2e

import "testing"

// Only the Linux release is static.
func checkStaticBinary(*testing.T, string, *server, string) {}
