# promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - series: up{job="gatehouse", instance="a"}
        values: 1x9 0x10
      - series: up{job="gatehouse", instance="b"}
        values: 1x5 0 1x14
      - series: up{job="other", instance="c"}
        values: 0x20
    alert_rule_test:
      - {alertname: GatehouseDown, eval_time: 11m}
      - alertname: GatehouseDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, job: gatehouse, instance: a}
            exp_annotations:
              summary: A replica does not answer.
              description: Read its log. A wrong setting or an unreachable store stops the start.

  - interval: 1m
    input_series:
      - series: up{job="gatehouse", instance="a"}
        values: 1x9 stale
    alert_rule_test:
      - {alertname: GatehouseAbsent, eval_time: 14m}
      - alertname: GatehouseAbsent
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, job: gatehouse}
            exp_annotations:
              summary: Prometheus finds no replica.
              description: Check that replicas exist, and that the scrape job is named gatehouse.

  - interval: 1m
    input_series:
      - series: gatehouse_sessions_open{instance="a"}
        values: 3x9 NaN NaN NaN NaN
      - series: gatehouse_sessions_open{instance="b"}
        values: 0x13
    alert_rule_test:
      - {alertname: GatehouseStoreUnreadable, eval_time: 9m}
      - alertname: GatehouseStoreUnreadable
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: A replica cannot read the store, so it refuses calls.
              description: Check the store and the network to it.

  - interval: 1m
    input_series:
      - series: gatehouse_audit_commit_errors_total{instance="a"}
        values: 0x9 1x10
      - series: gatehouse_audit_commit_errors_total{instance="b"}
        values: 4x20
    alert_rule_test:
      - {alertname: GatehouseAuditFailing, eval_time: 9m}
      - alertname: GatehouseAuditFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: The audit log cannot be written, so calls are refused.
              description: Check the store's disk, locks and connection.

  - interval: 1m
    input_series:
      - series: gatehouse_audit_commit_duration_seconds_bucket{instance="a", le="0.25"}
        values: 0+90x20
      - series: gatehouse_audit_commit_duration_seconds_bucket{instance="a", le="1"}
        values: 0+100x20
      - series: gatehouse_audit_commit_duration_seconds_bucket{instance="a", le="+Inf"}
        values: 0+100x20
      - series: gatehouse_audit_commit_duration_seconds_bucket{instance="b", le="0.25"}
        values: 0+100x20
      - series: gatehouse_audit_commit_duration_seconds_bucket{instance="b", le="1"}
        values: 0+100x20
      - series: gatehouse_audit_commit_duration_seconds_bucket{instance="b", le="+Inf"}
        values: 0+100x20
    alert_rule_test:
      - {alertname: GatehouseAuditSlow, eval_time: 9m}
      - alertname: GatehouseAuditSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Audit commits are slow, and every call waits for one.
              description: Check the store's disk and load.

  - interval: 1m
    input_series:
      - series: gatehouse_tool_calls_total{provider="a", outcome="fault"}
        values: _x15 1x10
      - series: gatehouse_tool_calls_total{provider="b", outcome="fault"}
        values: 1x15 2x10
      - series: gatehouse_tool_calls_total{provider="c", outcome="fault"}
        values: 5x25
      - series: gatehouse_tool_calls_total{provider="c", outcome="error"}
        values: 0+9x25
    alert_rule_test:
      - {alertname: GatehouseFaults, eval_time: 14m}
      - alertname: GatehouseFaults
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, provider: a}
            exp_annotations:
              summary: Calls fail inside the gateway.
              description: The log has each cause under its audit id.
          - exp_labels: {severity: warning, provider: b}
            exp_annotations:
              summary: Calls fail inside the gateway.
              description: The log has each cause under its audit id.

  - interval: 1m
    input_series:
      - series: gatehouse_denials_total{provider="a", rule="table_access"}
        values: 0+60x20
      - series: gatehouse_denials_total{provider="a", rule="scope"}
        values: 0+20x20
    alert_rule_test:
      - {alertname: GatehouseManyDenials, eval_time: 9m}
      - alertname: GatehouseManyDenials
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, provider: a, rule: table_access}
            exp_annotations:
              summary: One rule denies over 30 calls a minute.
              description: Filter the Audit page by decision. An agent is probing, or the policy blocks its work.

  - interval: 1m
    input_series:
      - series: gatehouse_auth_failures_total{reason="token", instance="a"}
        values: 0+20x20
      - series: gatehouse_auth_failures_total{reason="token", instance="b"}
        values: 0+20x20
      - series: gatehouse_auth_failures_total{reason="origin", instance="a"}
        values: 0+20x20
    alert_rule_test:
      - {alertname: GatehouseAuthFailures, eval_time: 9m}
      - alertname: GatehouseAuthFailures
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, reason: token}
            exp_annotations:
              summary: Over 30 requests a minute fail to authenticate.
              description: Someone is guessing, or a client keeps using an ended credential.

  - interval: 1m
    input_series:
      - series: gatehouse_rate_limited_total
        values: 0 50x19 51+5x20
    alert_rule_test:
      - {alertname: GatehouseRateLimiting, eval_time: 17m}
      - alertname: GatehouseRateLimiting
        eval_time: 38m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A credential keeps hitting the rate limit.
              description: Stop the agent if it loops, or raise GATEHOUSE_RATE_PER_MINUTE.

  - interval: 1m
    input_series:
      - series: gatehouse_sql_pool_wait_seconds_total{database="a"}
        values: 0+120x20
      - series: gatehouse_sql_pool_wait_seconds_total{database="b"}
        values: 0+30x20
    alert_rule_test:
      - {alertname: GatehousePoolExhausted, eval_time: 4m}
      - alertname: GatehousePoolExhausted
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, database: a}
            exp_annotations:
              summary: Statements queue for a connection to a database.
              description: Look for slow queries, or raise pool_max_conns in its URL.

  - interval: 1m
    input_series:
      - series: gatehouse_plans_waiting{instance="a"}
        values: 0x59 2x1500
    alert_rule_test:
      - {alertname: GatehousePlansWaiting, eval_time: 24h}
      - alertname: GatehousePlansWaiting
        eval_time: 26h
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: The approvals inbox has not been empty for a day.
              description: Approve or reject the plans before they expire.

  - interval: 1m
    input_series:
      - series: gatehouse_catalog_errors_total{provider="business"}
        values: 0x4 60+60x10
      - series: gatehouse_catalog_errors_total{provider="mcp"}
        values: 0x4 1x10
    alert_rule_test:
      - {alertname: GatehouseProviderLeftOut, eval_time: 7m}
      - alertname: GatehouseProviderLeftOut
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, provider: business}
            exp_annotations:
              summary: A provider cannot list its tools, so agents go without them.
              description: Run gatehouse doctor, or read the log.

  - interval: 1m
    input_series:
      - series: gatehouse_audit_export_lag_seconds{instance="a"}
        values: 0+60x20
    alert_rule_test:
      - {alertname: GatehouseAuditExportBehind, eval_time: 15m}
      - alertname: GatehouseAuditExportBehind
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Audit rows wait to be sent to the collector.
              description: Check the collector. The gateway's log has its answer.

  - interval: 1m
    input_series:
      - series: gatehouse_audit_export_shortened_total{instance="a"}
        values: 0x9 1x80
    alert_rule_test:
      - {alertname: GatehouseAuditExportShortened, eval_time: 9m}
      - {alertname: GatehouseAuditExportShortened, eval_time: 75m}
      - alertname: GatehouseAuditExportShortened
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The collector took audit rows only without their payload.
              description: Raise its limit on a record's size. The gateway's log has the ids of the rows.

  - interval: 1m
    input_series:
      - series: gatehouse_memory_refusals_total{instance="a", limit="gateway"}
        values: 0x9 2x20
      - series: gatehouse_memory_refusals_total{instance="a", limit="credential"}
        values: 0+50x30
    alert_rule_test:
      - {alertname: GatehouseMemoryExhausted, eval_time: 9m}
      - {alertname: GatehouseMemoryExhausted, eval_time: 25m}
      - alertname: GatehouseMemoryExhausted
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, limit: gateway}
            exp_annotations:
              summary: A replica refuses calls, as its whole memory budget is in use.
              description: Look on the Audit page for agents with large calls. Add replicas, or raise GOMEMLIMIT and the memory to match.

  - interval: 1m
    input_series:
      - series: process_resident_memory_bytes{job="gatehouse", instance="a"}
        values: 530000000x9 540000000x10
      - series: go_gc_gomemlimit_bytes{job="gatehouse", instance="a"}
        values: 301989888x20
      - series: process_resident_memory_bytes{job="gatehouse", instance="b"}
        values: 900000000x20
      - series: go_gc_gomemlimit_bytes{job="gatehouse", instance="b"}
        values: 805306368x20
    alert_rule_test:
      - {alertname: GatehouseMemoryHigh, eval_time: 14m}
      - alertname: GatehouseMemoryHigh
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: gatehouse, instance: a}
            exp_annotations:
              summary: A replica uses more memory than its budgets should allow.
              description: It may be killed at its memory limit. Compare the panels Memory and Memory budget in use.

  - interval: 1m
    input_series:
      - series: gatehouse_audit_unsealed_rows{instance="a"}
        values: 40 3 25 9 40 3 25 9 40 3 25 9 40 3 25 9 40 3 25 9 9x19 0x9 30000 20000 30000 20000 30000 20000 30000 20000 30000 20000 30000 20000 30000 20000 30000 20000
    alert_rule_test:
      - {alertname: GatehouseAuditUnsealed, eval_time: 19m}
      - {alertname: GatehouseAuditUnsealed, eval_time: 30m}
      - {alertname: GatehouseAuditUnsealed, eval_time: 45m}
      - alertname: GatehouseAuditUnsealed
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Audit rows are on disk, but do not join the chain.
              description: Run gatehouse audit verify, and read the gateway's log.
      - alertname: GatehouseAuditUnsealed
        eval_time: 64m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Audit rows are on disk, but do not join the chain.
              description: Run gatehouse audit verify, and read the gateway's log.

  - interval: 1m
    input_series:
      - series: gatehouse_store_connection_refusals_total{instance="a"}
        values: 0x2 1x16 2+3x20
    alert_rule_test:
      - {alertname: GatehouseStoreConnectionsRefused, eval_time: 15m}
      - {alertname: GatehouseStoreConnectionsRefused, eval_time: 28m}
      - alertname: GatehouseStoreConnectionsRefused
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Calls keep being refused, as their share of store connections stays busy.
              description: Look for a slow store or a locked table, or an agent that sends many calls at once.
