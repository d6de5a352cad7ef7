global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The rules and the dashboard select this job by name.
  - job_name: gatehouse
    # Each replica's --metrics-addr, never a load balancer.
    static_configs:
      - targets: ["gatehouse:9464"]
    # With GATEHOUSE_METRICS_TOKEN:
    # authorization: {credentials_file: /etc/prometheus/gatehouse-token}
