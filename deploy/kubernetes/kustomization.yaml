# The Secret "gatehouse" is yours to make. docs/deploy.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gatehouse
resources: [deployment.yaml, network.yaml]
images:
  - {name: gatehouse, newName: gatehouse, newTag: dev}
configMapGenerator:
  - name: gatehouse
    literals:
      - GATEHOUSE_PUBLIC_URL=https://gatehouse.example.com
      # The addresses of the ingress controller's pods, such as 10.42.0.0/16.
      - GATEHOUSE_TRUSTED_PROXIES=
      # The sessions of one OAuth client share a refresh token. Without this, one that
      # refreshes late is taken for a thief, and ends the connection for all.
      - GATEHOUSE_REFRESH_GRACE=2m
      # Traces, and the whole audit log unless OTEL_LOGS_EXPORTER=none. A key for
      # the collector goes in the Secret, as OTEL_EXPORTER_OTLP_HEADERS.
      # - OTEL_EXPORTER_OTLP_ENDPOINT=http://collector.monitoring:4318
      # Lets modules run programs, which must be in the image.
      # - GATEHOUSE_UPSTREAM_COMMANDS=true
      # Raises the memory budgets. Raise the pod's memory in deployment.yaml with it.
      # - GOMEMLIMIT=768MiB
  # For a policy, add `files: [policy.yaml]` here, and
  # GATEHOUSE_POLICY_FILE=/etc/gatehouse/policy.yaml above.
  - name: gatehouse-files
