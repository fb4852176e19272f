# More alert rules, for a cluster. See alerts.yml.
groups:
  - name: manx-cluster
    rules:
      - alert: ManxDatabaseDown
        expr: manx_database_up == 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot reach the database, and serves only what it has cached."}
      - alert: ManxViewLags
        expr: manx_view_lag_milliseconds > 60000
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The view {{ $labels.view }} is over a minute behind its topic. Look at the writers."}
      - alert: ManxLosesEvents
        expr: increase(manx_kafka_lost_total[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "Kafka dropped messages before {{ $labels.reader }} read them. Keep the topic for longer."}
  - name: manx-shared
    rules:
      - alert: ManxPostgresDown
        expr: manx_postgres_up == 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot reach PostgreSQL. Flags serve on; permissions and media do not."}
      - alert: ManxLosesItsLease
        expr: manx_postgres_log_lease_age_milliseconds{log="access"} > 2500
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is late in renewing its lease, without which users' reads get 503."}
      - alert: ManxOpenSearchFails
        expr: rate(manx_opensearch_failures_total[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Calls from {{ $labels.instance }} to OpenSearch fail or time out."}
      - alert: ManxWithholdsSearches
        expr: increase(manx_opensearch_post_check_failures_total[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "OpenSearch returned a document that its user may not see. The log names it."}
