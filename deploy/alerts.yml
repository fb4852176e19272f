# Alert rules for Prometheus. They expect Manx to be scraped as the job "manx".
groups:
  - name: manx
    rules:
      - alert: ManxDown
        expr: up{job="manx"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer /metrics."}
      - alert: ManxFailsRequests
        expr: >
          sum by (instance) (rate(manx_http_requests_total{status=~"5.."}[5m]))
          / sum by (instance) (rate(manx_http_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.instance }} get a 5xx."}
      - alert: ManxOverloaded
        expr: rate(manx_http_shed_total[1m]) > 0 or rate(manx_pool_refused_total[1m]) > 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} refuses work. Lower the load, or give it more cores."}
      - alert: ManxSlowDecisions
        expr: >
          histogram_quantile(0.999, sum by (instance, le)
            (rate(manx_http_request_duration_seconds_bucket{route="/experiments/ofrep/v1/evaluate/flags/{key...}"}[5m]))) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Decisions on {{ $labels.instance }} have a p99.9 of {{ $value | humanizeDuration }}."}
      - alert: ManxLoopLags
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(manx_loop_lag_seconds_bucket[5m]))) > 0.025
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Requests wait {{ $value | humanizeDuration }} before {{ $labels.instance }} reads them."}
      - alert: ManxQueueGrows
        expr: deriv(manx_pool_queued[5m]) > 0 and min_over_time(manx_pool_queued[1m]) > 20
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The queue {{ $labels.pool }} of {{ $labels.instance }} keeps growing."}
      - alert: ManxMemoryGrows
        expr: >
          min_over_time(process_anonymous_memory_bytes{job="manx"}[10m])
          > 1.25 * min_over_time(process_anonymous_memory_bytes{job="manx"}[10m] offset 1h)
        for: 2h
        labels: {severity: warning}
        annotations: {summary: "The memory of {{ $labels.instance }} grows by over a quarter an hour."}
      - alert: ManxDiskFills
        expr: manx_disk_room_bytes <= 0 or predict_linear(manx_disk_room_bytes[1h], 6 * 3600) <= 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} refuses writes for lack of disk, or will within six hours."}
      - alert: ManxRunsOutOfDescriptors
        expr: process_open_fds{job="manx"} / process_max_fds{job="manx"} > 0.8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its descriptors."}
      - alert: ManxLosesExposures
        expr: increase(manx_exposures_dropped_total[5m]) > 0 or manx_exposures_log_failing == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot log exposures, so results may be biased. Look at its disk."}
      - alert: ManxCheckpointsFail
        expr: increase(manx_checkpoint_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Checkpoints of {{ $labels.stream }} fail, so the next start will be slow."}
      - alert: ManxNotificationsFail
        expr: increase(manx_media_notifications_total{outcome="failed"}[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has given up notifying of an Assembly's end."}
