groups:
  - name: gatehouse
    rules:
      - alert: GatehouseDown
        expr: up{job="gatehouse"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A replica does not answer.
          description: Read its log. A wrong setting or an unreachable store stops the start.

      - alert: GatehouseAbsent
        expr: absent(up{job="gatehouse"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus finds no replica.
          description: Check that replicas exist, and that the scrape job is named gatehouse.

      # The gauge is NaN while the store can't be read, and only NaN differs from itself.
      - alert: GatehouseStoreUnreadable
        expr: gatehouse_sessions_open != gatehouse_sessions_open
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A replica cannot read the store, so it refuses calls.
          description: Check the store and the network to it.

      - alert: GatehouseAuditFailing
        expr: increase(gatehouse_audit_commit_errors_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The audit log cannot be written, so calls are refused.
          description: Check the store's disk, locks and connection.

      - alert: GatehouseAuditSlow
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(gatehouse_audit_commit_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Audit commits are slow, and every call waits for one.
          description: Check the store's disk and load.

      # A series starts at 1 with its first fault, which increase() alone would miss.
      - alert: GatehouseFaults
        expr: |
          sum by (provider) (
            increase(gatehouse_tool_calls_total{outcome="fault"}[10m]) > 0
            or gatehouse_tool_calls_total{outcome="fault"} unless gatehouse_tool_calls_total{outcome="fault"} offset 10m
          )
        labels: {severity: warning}
        annotations:
          summary: Calls fail inside the gateway.
          description: The log has each cause under its audit id.

      - alert: GatehouseProviderLeftOut
        expr: increase(gatehouse_catalog_errors_total[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: A provider cannot list its tools, so agents go without them.
          description: Run gatehouse doctor, or read the log.

      - alert: GatehouseManyDenials
        expr: sum by (provider, rule) (rate(gatehouse_denials_total[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One rule denies over 30 calls a minute.
          description: Filter the Audit page by decision. An agent is probing, or the policy blocks its work.

      - alert: GatehouseAuthFailures
        expr: sum by (reason) (rate(gatehouse_auth_failures_total[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 30 requests a minute fail to authenticate.
          description: Someone is guessing, or a client keeps using an ended credential.

      - alert: GatehouseRateLimiting
        expr: sum(rate(gatehouse_rate_limited_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A credential keeps hitting the rate limit.
          description: Stop the agent if it loops, or raise GATEHOUSE_RATE_PER_MINUTE.

      # Seconds waited a second: the mean number of statements in the queue.
      - alert: GatehousePoolExhausted
        expr: rate(gatehouse_sql_pool_wait_seconds_total[5m]) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Statements queue for a connection to a database.
          description: Look for slow queries, or raise pool_max_conns in its URL.

      # Each replica reports the count of the whole store.
      - alert: GatehousePlansWaiting
        expr: max(gatehouse_plans_waiting) > 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: The approvals inbox has not been empty for a day.
          description: Approve or reject the plans before they expire.

      # Each replica reports the lag of the whole store.
      - alert: GatehouseAuditExportBehind
        expr: max(gatehouse_audit_export_lag_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Audit rows wait to be sent to the collector.
          description: Check the collector. The gateway's log has its answer.

      - alert: GatehouseAuditExportShortened
        expr: sum(increase(gatehouse_audit_export_shortened_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: The collector took audit rows only without their payload.
          description: Raise its limit on a record's size. The gateway's log has the ids of the rows.

      # A refusal for one credential's own share is the budget at work. These hit other callers too.
      - alert: GatehouseMemoryExhausted
        expr: increase(gatehouse_memory_refusals_total{limit="gateway"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A replica refuses calls, as its whole memory budget is in use.
          description: Look on the Audit page for agents with large calls. Add replicas, or raise GOMEMLIMIT and the memory to match.

      # Go's soft limit is 288 MiB unless GOMEMLIMIT is set, so this is 512 MiB by default.
      - alert: GatehouseMemoryHigh
        expr: process_resident_memory_bytes{job="gatehouse"} > go_gc_gomemlimit_bytes{job="gatehouse"} + 224 * 1024 * 1024
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica uses more memory than its budgets should allow.
          description: It may be killed at its memory limit. Compare the panels Memory and Memory budget in use.

      # Each replica reports the count of the whole store. A few rows count too if the number never falls.
      - alert: GatehouseAuditUnsealed
        expr: max(gatehouse_audit_unsealed_rows > 10000 or gatehouse_audit_unsealed_rows > 0 and resets(gatehouse_audit_unsealed_rows[5m]) == 0)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Audit rows are on disk, but do not join the chain.
          description: Run gatehouse audit verify, and read the gateway's log.

      - alert: GatehouseStoreConnectionsRefused
        expr: sum(rate(gatehouse_store_connection_refusals_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls keep being refused, as their share of store connections stays busy.
          description: Look for a slow store or a locked table, or an agent that sends many calls at once.
