VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
DIST ?= dist

# The major versions that the SQL tests run on.
POSTGRES_VERSIONS ?= 13 15 18

# The SQL parser and SQLite are C.
export CGO_ENABLED = 1

# What each target needs on the machine. .ci/need knows how to get each.
BUILD_NEEDS = go cc
TEST_NEEDS = $(BUILD_NEEDS) postgres pgbouncer chromium prometheus pdftotext node

# The official reference MCP server, which the e2e tests run on stdio. npm writes this file last.
REFERENCE_SERVER = .ci/reference/node_modules/.package-lock.json

BUILD = go build -ldflags "-X main.version=$(VERSION)"

# A Linux release is static, and must load no shared library as it runs. The tags replace
# glibc's lookups of hosts and users. SQLite calls dlopen only for extensions, which the
# store never turns on, so the linker leaves it out: a tag would compile SQLite again.
STATIC_LINK = -static -Wl,--wrap=dlopen,--defsym=__wrap_dlopen=abort
STATIC_BUILD = go build -tags netgo,osusergo -ldflags "-X main.version=$(VERSION) -linkmode external -extldflags '$(STATIC_LINK)'"
RELEASE_BUILD = $(if $(filter linux,$(shell go env GOOS)),$(STATIC_BUILD),$(BUILD))
RELEASE = gatehouse-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)

# Uncached, as the results depend on Postgres and on the built binary.
TEST = go test -count=1 -timeout=40m $(TESTFLAGS)
SQL_TESTS = ./modules/postgres/...

# test-quick leaves out the packages that run the built binary, which are also
# those with a browser, and those that only search for a difference.
SLOW_PACKAGES = /cmd/gatehouse/internal/e2e|/cmd/gatehouse-bench|/differential|/roundtrip

.PHONY: build run test test-quick test-sql reference-server lint api bench demo picture dist

build:
	@.ci/need $(BUILD_NEEDS)
	$(BUILD) -o bin/gatehouse ./cmd/gatehouse

run: build
	bin/gatehouse serve

test: reference-server
	@.ci/need $(TEST_NEEDS)
	@# Builds the pinned OpenID Connect provider, unless Go has it cached.
	go -C .ci/hydra tool -n hydra >/dev/null
	.ci/with-postgres $(TEST) ./...
	.ci/each-postgres --others "$(POSTGRES_VERSIONS)" $(TEST) $(SQL_TESTS)

# With -short, a property test tries a fifth as many inputs.
test-quick:
	@.ci/need $(BUILD_NEEDS) postgres pgbouncer pdftotext
	.ci/with-postgres $(TEST) -short $$(go list ./... | grep -Ev '($(SLOW_PACKAGES))$$')

test-sql:
	@.ci/need $(BUILD_NEEDS) pgbouncer
	.ci/each-postgres "$(POSTGRES_VERSIONS)" $(TEST) $(SQL_TESTS)

reference-server: $(REFERENCE_SERVER)

$(REFERENCE_SERVER): .ci/reference/package-lock.json
	@.ci/need node npm
	cd .ci/reference && npm ci --ignore-scripts --no-audit --no-fund

lint:
	@.ci/need $(BUILD_NEEDS)
	go vet ./...
	.ci/lint

# Fails on an incompatible change to a released Go API.
api:
	@.ci/need $(BUILD_NEEDS)
	go test -C .ci/apicheck .
	.ci/api

# For the flags: make bench BENCHFLAGS=-help
bench: build
	@.ci/need postgres
	go build -o bin/gatehouse-bench ./cmd/gatehouse-bench
	@cmd/gatehouse-bench/run $(BENCHFLAGS)

demo: build
	@.ci/need postgres
	@deploy/demo/run

# Remakes the README's picture of an approval, from the demo.
picture:
	@.ci/need $(BUILD_NEEDS) postgres chromium
	GATEHOUSE_TEST_PICTURE=$(CURDIR)/docs/approval.png $(TEST) ./cmd/gatehouse/internal/e2e -run TestANewcomerFollowsTheDemo

# Only the named parts of deploy/: the Compose folder may hold secrets.
dist:
	@.ci/need $(BUILD_NEEDS)
	rm -rf "$(DIST)/$(RELEASE)"
	mkdir -p "$(DIST)/$(RELEASE)/deploy"
	$(RELEASE_BUILD) -o "$(DIST)/$(RELEASE)/gatehouse" ./cmd/gatehouse
	cp -R README.md docs "$(DIST)/$(RELEASE)"
	cp -R deploy/systemd deploy/prometheus deploy/grafana "$(DIST)/$(RELEASE)/deploy"
	cd "$(DIST)" && tar -czf "$(RELEASE).tar.gz" "$(RELEASE)" && rm -r "$(RELEASE)"
	cd "$(DIST)" && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz >SHA256SUMS
