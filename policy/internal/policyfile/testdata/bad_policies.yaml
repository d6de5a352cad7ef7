# Each policy is refused with exactly these faults, given by how they start.
- policy: |
    tabel_access: {}
  faults:
    - "line 1: unknown key `tabel_access`"
- policy: |
    table_access:
      defualt: deny
      tables:
        a: write
        b:
        "c.*": deny
  faults:
    - "line 2: unknown key"
    - "line 4: the level of `a`"
    - "line 5: the level of `b`"
    - "line 6: `c.*` must be"
- policy: |
    table_access:
      tables:
        a: deny
        a: read
  faults:
    - "line 4:"
- policy: |
    table_access: [a]
  faults:
    - "line 1: `table_access` must be a mapping"
- policy: |
    - a
  faults:
    - "line 1: a policy is a mapping"
- policy: |
    limits: {}
    ---
    table_access: {default: deny}
  faults:
    - "line 3: a second YAML document"
- policy: |
    limits: {}
    table_access: {default: "deny}
  faults:
    - "line 2:"
- policy: |
    table_access: *a
  faults:
    - "line 1:"
- policy: |
    guardrails:
      block_ddl: "no"
      block_all: true
  faults:
    - "line 2: `block_ddl` must be true or false"
    - "line 3: unknown key"
- policy: |
    limits:
      max_rows: 0
      max_bytes: -1
      lock_timeout_ms: 1.5
      max_affected_rows: 0
  faults:
    - "line 2: `max_rows`"
    - "line 3: `max_bytes`"
    - "line 4: `lock_timeout_ms`"
    - "line 5: `max_affected_rows`"
- policy: |
    approvals:
      writes: 1
      row_change: true
    labels:
      untrusted: [a.b]
      untrusted_columns:
        - body
        - public.tickets.*
  faults:
    - "line 2: `writes` must be true or false"
    - "line 3: unknown key `row_change`"
    - "line 5: unknown key `untrusted`"
    - "line 7: an untrusted column must be"
    - "line 8: an untrusted column must be"
- policy: |
    labels: {untrusted_columns: public.tickets.body}
  faults:
    - "line 1: `untrusted_columns` must be a list"
- policy: |
    role: none
    tenant_scope:
      column: ""
      overrides: {"a.*": b, c: 1}
      mappings: {}
      exempt: regions
      exmept: [regions]
  faults:
    - "line 1: `role` must be"
    - "line 3: `column` must name"
    - "line 4: `a.*` must be"
    - "line 4: `c` must name"
    - "line 5: `mappings` is the older name"
    - "line 6: `exempt` must be a list"
    - "line 7: unknown key `exmept`"
- policy: |
    databases: []
  faults:
    - "line 1: `databases` must be a list"
- policy: |
    table_access: {default: deny}
    databases:
      - name: a
        url: ${UNSET}
      - name: a
        url: ${GATEHOUSE_KEY}
        dialect: mysql
      - name: __default__
      - {name: b, url: "${A"}
  faults:
    - "line 1: `table_access` can't stand"
    - "line 4: `url` uses ${UNSET}"
    - "line 5: two databases"
    - "line 6: `url` may not use"
    - "line 7: `dialect`"
    - "line 8: a database needs a `url`"
    - "line 8: a database needs a `name`"
    - "line 9: `url` has a"
- policy: |
    databases:
      - {name: a, url: "postgres://u:${OBOP_TOKEN}@db/a"}
      - {name: b, url: "${OBOP_DATABASE_URL}"}
      - {name: c, url: "postgres://u:${INDEXER_TOKEN}@db/c"}
  faults:
    - "line 2: `url` may not use"
    - "line 3: `url` may not use"
    - "line 4: `url` may not use"
- policy: |
    column_masks:
      a.b.c: {x: null-out}
      people:
        a: hash
        b: {t: partial, keepend: 4}
        c: {t: partial, keepEnd: -1}
        d: {t: partial, glyph: ab}
        e: generalize
        f: {t: pseudonymize, kind: city}
        g: {t: noise, ratio: 0}
        "*": null-out
        h:
      orders: full-redact
  faults:
    - "line 2: `a.b.c` must be"
    - "line 4: the mask of `a`"
    - "line 5: unknown key `keepend`"
    - "line 6: `keepEnd` must be"
    - "line 7: `glyph` must be"
    - "line 8: generalize needs"
    - "line 9: pseudonymize needs"
    - "line 10: noise needs"
    - "line 11: `*` must be"
    - "line 12: the mask of `h`"
    - "line 13: `orders` must be a mapping"
- policy: |
    profiles:
      - name: support
      - name: Support
      - table_access: {default: deny}
      - name: two.words
      - name: nested
        profiles: []
        url: postgres://db/other
  faults:
    - "line 3: the profile `Support` has the name of another profile"
    - "line 4: a profile needs a `name`"
    - "line 5: a profile needs a `name`"
    - "line 7: unknown key `profiles`"
    - "line 8: unknown key `url`"
- policy: |
    databases:
      - name: east
        url: a
        profiles:
          - name: west
          - name: support
      - name: west
        url: b
        profiles:
          - name: support
    profiles: []
  faults:
    - "line 5: the profile `west` has the name of a database"
    - "line 10: the profile `support` has the name of a profile of the database `east`"
    - "line 11: `profiles` can't stand beside `databases`"
- policy: |
    profiles: {support: {}}
  faults:
    - "line 1: `profiles` must be a list"
- policy: |
    table_access: {default: all, tables: {a: all}}
    profiles: [{name: a}, {name: b}]
  faults:
    - "line 1: the level of `default`"
    - "line 1: the level of `a`"
- policy: |
    table_access: {default: deny}
    profiles:
      - name: support
        table_access:
        limits:
  faults:
    - "line 4: `table_access` has nothing under it"
