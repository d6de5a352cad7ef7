// Package e2e tests the built binary from outside, as its users meet it.
//
// The harness is in the harness_*_test.go files. A test makes a site (a folder,
// a store and settings), runs commands in it, starts a server, and talks to that
// as an agent: over raw HTTP, or with the official MCP client. People use the pages
// through a browser (Chromium) or a visitor (forms, with no JavaScript). Set
// GATEHOUSE_TEST_SCREENSHOTS to a folder to get a picture of every page.
//
// Go's test cache can't see the binary's sources, so pass -count=1.
package e2e
