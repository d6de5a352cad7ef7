version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoinits
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      # A failed write to a terminal has nowhere to be reported.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: cmd → transports → gateway → oauth → store.
    # Tests may wire the layers together. The longest matching prefix decides.
    depguard:
      rules:
        store:
          list-mode: lax
          files: ["${base-path}/store/**"]
          allow: [github.com/gatehouse/gatehouse/store]
          deny:
            - pkg: github.com/gatehouse/gatehouse
              desc: the store is the bottom layer
        oauth:
          list-mode: lax
          files: ["${base-path}/oauth/**", "!$test"]
          allow:
            - github.com/gatehouse/gatehouse/oauth
            - github.com/gatehouse/gatehouse/store
          deny:
            - pkg: github.com/gatehouse/gatehouse
              desc: oauth builds only on the store
        gateway:
          list-mode: lax
          files: ["${base-path}/gateway/**", "!$test"]
          allow:
            - github.com/gatehouse/gatehouse/gateway
            - github.com/gatehouse/gatehouse/oauth
            - github.com/gatehouse/gatehouse/store
          deny:
            - pkg: github.com/gatehouse/gatehouse
              desc: the gateway never names a provider or its policy
        dispatcher:
          list-mode: lax
          files:
            - "${base-path}/gateway/internal/**"
            - "!${base-path}/gateway/internal/{console,mcp,middleware,rest}/**"
            - "!$test"
          deny:
            - {pkg: github.com/gatehouse/gatehouse/gateway/internal/console, desc: &transport transports import the dispatcher}
            - {pkg: github.com/gatehouse/gatehouse/gateway/internal/mcp, desc: *transport}
            - {pkg: github.com/gatehouse/gatehouse/gateway/internal/middleware, desc: *transport}
            - {pkg: github.com/gatehouse/gatehouse/gateway/internal/rest, desc: *transport}
        contract:
          list-mode: lax
          files: ["${base-path}/gateway/tool/**", "!$test"]
          allow: [github.com/gatehouse/gatehouse/gateway/tool]
          deny:
            - pkg: github.com/gatehouse/gatehouse
              desc: the provider contract imports nothing of ours
        policy:
          list-mode: lax
          files: ["${base-path}/policy/**", "!$test"]
          allow: [github.com/gatehouse/gatehouse/policy]
          deny:
            - {pkg: github.com/gatehouse/gatehouse, desc: policy imports nothing of ours}
            - {pkg: database/sql, desc: &pure policy does no I/O}
            - {pkg: github.com/jackc/pgx, desc: *pure}
            - {pkg: net/http, desc: *pure}
        providers:
          list-mode: lax
          files: ["${base-path}/modules/**", "!${base-path}/modules/accounts/**", "!$test"]
          allow:
            - github.com/gatehouse/gatehouse/gateway/tool
            - github.com/gatehouse/gatehouse/modules
            - github.com/gatehouse/gatehouse/oauth/publicnet
            - github.com/gatehouse/gatehouse/policy
            - github.com/gatehouse/gatehouse/store
          deny:
            - pkg: github.com/gatehouse/gatehouse
              desc: a provider imports gateway/tool, oauth/publicnet, policy and store
        # One such rule for each provider.
        postgres-provider:
          list-mode: lax
          files: ["${base-path}/modules/postgres/**"]
          allow: [github.com/gatehouse/gatehouse/modules/postgres, github.com/gatehouse/gatehouse/modules/internal]
          deny:
            - pkg: github.com/gatehouse/gatehouse/modules
              desc: a provider never imports another
        business-provider:
          list-mode: lax
          files: ["${base-path}/modules/business/**"]
          allow: [github.com/gatehouse/gatehouse/modules/business]
          deny:
            - pkg: github.com/gatehouse/gatehouse/modules
              desc: a provider never imports another
        upstream-provider:
          list-mode: lax
          files: ["${base-path}/modules/upstream/**"]
          allow: [github.com/gatehouse/gatehouse/modules/upstream, github.com/gatehouse/gatehouse/modules/internal]
          deny:
            - pkg: github.com/gatehouse/gatehouse/modules
              desc: a provider never imports another
        accounts-provider:
          list-mode: lax
          files: ["${base-path}/modules/accounts/**", "!$test"]
          allow:
            - github.com/gatehouse/gatehouse/gateway/tool
            - github.com/gatehouse/gatehouse/oauth/identity
            - github.com/gatehouse/gatehouse/store
          deny:
            - pkg: github.com/gatehouse/gatehouse
              desc: the accounts provider imports gateway/tool, oauth/identity and store
        test-only:
          list-mode: lax
          files: ["!$test"]
          deny:
            - pkg: github.com/gatehouse/gatehouse/store/storetest
              desc: &tests only tests import it
            - pkg: github.com/gatehouse/gatehouse/cmd/gatehouse/internal/otlp/otlptest
              desc: *tests
            - pkg: github.com/gatehouse/gatehouse/gateway/providertest
              desc: *tests
            - pkg: github.com/gatehouse/gatehouse/modules/business/internal/schema/schematest
              desc: *tests
            - pkg: github.com/gatehouse/gatehouse/modules/business/internal/pdf/pdftest
              desc: *tests
            - pkg: github.com/gatehouse/gatehouse/modules/postgres/internal/bouncertest
              desc: *tests

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/gatehouse/gatehouse]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
