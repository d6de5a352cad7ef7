// Package floods has only a benchmark. It floods the built binary with the largest
// requests that the limits allow, and reports the server's peak resident memory and
// another credential's slowest small read. It reads /proc, so it needs Linux.
//
//	.ci/with-postgres go test -run '^$' -bench . -benchtime 1x ./cmd/gatehouse/internal/floods
//
// GATEHOUSE_TEST_BINARY names another binary to measure.
package floods
