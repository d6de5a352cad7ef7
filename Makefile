VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# The SQL parser and SQLite are C.
export CGO_ENABLED = 1

# What each target needs on the machine. .ci/need knows how to get each.
BUILD_NEEDS = go cc
TEST_NEEDS = $(BUILD_NEEDS) postgres pgbouncer chromium

.PHONY: build run test lint demo

build:
	@.ci/need $(BUILD_NEEDS)
	go build -ldflags "-X main.version=$(VERSION)" -o bin/gatehouse ./cmd/gatehouse

run: build
	bin/gatehouse serve

# Uncached, as the results depend on Postgres and on the built binary.
test:
	@.ci/need $(TEST_NEEDS)
	.ci/with-postgres go test -count=1 $(TESTFLAGS) ./...

lint:
	@.ci/need $(BUILD_NEEDS)
	go vet ./...
	.ci/lint

demo: build
	@.ci/need postgres
	@deploy/demo/run
