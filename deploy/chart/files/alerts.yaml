# A Prometheus rule file. It assumes that the Prometheus sees one cluster.
groups:
  - name: trimtab
    rules:
      - alert: TrimtabNoLeader
        expr: absent(trimtab_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of trimtab leads, so nothing scales.
          description: Check that its pods run and are scraped, and who holds the Lease.
      - alert: TrimtabNotDeciding
        expr: rate(trimtab_loop_seconds_count[5m]) == 0 and trimtab_leader == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The leader has stopped making plans.
          description: Its log says which watch or cloud listing it is waiting for.
      - alert: TrimtabClusterUnhealthy
        expr: cluster_autoscaler_cluster_safe_to_autoscale == 0 and trimtab_leader == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Scaling has halted, because too many nodes are unready.
          description: Repair or remove them, or raise --max-total-unready-percentage.
      - alert: TrimtabPodsUnplaced
        expr: trimtab_unplaced_pods > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pods are pending, and no purchase would help them."
          description: Their NotTriggerScaleUp events and `trimtab plan` give the reason for each group.
      - alert: TrimtabGroupBackedOff
        expr: avg_over_time(trimtab_group_backoff[1h]) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.node_group }} keeps failing to grow.
          description: The status ConfigMap has the cloud's error.
      - alert: TrimtabNodesWithoutDevices
        expr: trimtab_nodes_without_devices > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} accelerator nodes offer no devices."
          description: Check the driver and the device plugin on them.
      - alert: TrimtabCallsFailing
        # A disruption budget refuses evictions in the ordinary course of things.
        expr: increase(trimtab_failed_calls_total{call!="Evict"}[10m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.call }} calls keep failing."
          description: The log names the cause and the fix.
      - alert: TrimtabLeftPaused
        expr: trimtab_paused == 1
        for: 6h
        labels: {severity: info}
        annotations:
          summary: Scaling {{ $labels.direction }} has been paused for six hours.
          description: "`trimtab resume` ends the pause."
