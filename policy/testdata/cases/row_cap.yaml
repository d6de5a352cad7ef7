# The text that runs for a read.
policy: |
  limits: {max_rows: 10}
cases:
  - sql: "TABLE orders"
    want: allow
    run: "TABLE orders\nLIMIT 11"
  - sql: "VALUES (1), (2)"
    want: allow
    run: "VALUES (1), (2)\nLIMIT 11"
  - sql: "SELECT 1 -- note"
    want: allow
    run: "SELECT 1 -- note\nLIMIT 11"
  - sql: "SELECT 1 OFFSET 2"
    want: allow
    run: "SELECT 1 OFFSET 2\nLIMIT 11"
  - sql: "(SELECT 1 LIMIT 99) UNION (SELECT 2 LIMIT 99)"
    want: allow
    run: "(SELECT 1 LIMIT 99) UNION (SELECT 2 LIMIT 99)\nLIMIT 11"
  - sql: "SELECT (SELECT 1 LIMIT 1)"
    want: allow
    run: "SELECT (SELECT 1 LIMIT 1)\nLIMIT 11"
  - sql: "SELECT 'é;'; -- note\n;"
    want: allow
    run: "SELECT 'é;'\nLIMIT 11"
  - sql: "SELECT 1 LIMIT 0"
    want: allow
    run: "SELECT 1 LIMIT 0"
  - sql: "SELECT 1 LIMIT 11;"
    want: allow
    run: "SELECT 1 LIMIT 11;"
  - sql: "SELECT 1 FETCH FIRST ROW ONLY"
    want: allow
    run: "SELECT 1 FETCH FIRST ROW ONLY"
  - sql: "EXPLAIN SELECT 1"
    want: allow
    run: "EXPLAIN SELECT 1"
  - sql: "SELECT 'é' LIMIT 12 OFFSET 12"
    want: allow
    run: "SELECT 'é' LIMIT 11 OFFSET 12"
  - sql: "SELECT 1 LIMIT ALL"
    want: allow
    run: "SELECT 1 LIMIT 11"
  - sql: "(SELECT 1 LIMIT (NULL))"
    want: allow
    run: "(SELECT 1 LIMIT (11))"
  - sql: "SELECT 1 FETCH NEXT 50 ROWS ONLY"
    want: allow
    run: "SELECT 1 FETCH NEXT 11 ROWS ONLY"
  - sql: "SELECT 1 LIMIT $1"
    want: allow
    run: "SELECT * FROM (SELECT 1 LIMIT $1\n) AS capped LIMIT 11"
  - sql: "SELECT 1 LIMIT 5 + 50 -- note"
    want: allow
    run: "SELECT * FROM (SELECT 1 LIMIT 5 + 50 -- note\n) AS capped LIMIT 11"
  - sql: "SELECT 1 LIMIT '50'"
    want: allow
    run: "SELECT * FROM (SELECT 1 LIMIT '50'\n) AS capped LIMIT 11"
  - sql: "SELECT 1 LIMIT 99999999999"
    want: allow
    run: "SELECT * FROM (SELECT 1 LIMIT 99999999999\n) AS capped LIMIT 11"
  - sql: "SELECT 1 ORDER BY 1 FETCH FIRST 2 ROWS WITH TIES"
    want: allow
    run: "SELECT * FROM (SELECT 1 ORDER BY 1 FETCH FIRST 2 ROWS WITH TIES\n) AS capped LIMIT 11"
  - sql: "SELECT 1 OFFSET 1 FOR READ ONLY"
    want: allow
    run: "SELECT * FROM (SELECT 1 OFFSET 1 FOR READ ONLY\n) AS capped LIMIT 11"
  - sql: ";SELECT 1 LIMIT $1;"
    want: allow
    run: "SELECT * FROM (SELECT 1 LIMIT $1\n) AS capped LIMIT 11"
