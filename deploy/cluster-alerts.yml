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
