# Prometheus alert rules. They expect the scrape job to be named "redkite".
groups:
  - name: redkite
    rules:
      - alert: RedkiteDown
        expr: up{job="redkite"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer on its metrics port"

      - alert: RedkiteCannotPersist
        expr: redkite_aof_last_write_status == 0 or redkite_rdb_last_bgsave_status == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot write its log or its snapshot"

      - alert: RedkiteWithoutClusterLease
        expr: redkite_cluster_lease_remaining_ms == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has no lease from etcd, and refuses its slots"

      - alert: RedkiteReplicaLinkDown
        expr: redkite_master_link_status == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is not in step with its primary"

      - alert: RedkiteReplicaLagging
        expr: redkite_replica_lag > 10 or redkite_replica_lag_bytes > 64 * 2^20
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has a replica that is far behind"

      - alert: RedkiteRepeatedFullSyncs
        expr: increase(redkite_sync_full[30m]) > 3
        for: 0m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps sending full syncs; raise repl-backlog-size"

      - alert: RedkiteMemoryNearlyFull
        expr: redkite_used_memory / (redkite_maxmemory > 0) > 0.9
          and on (job, instance) redkite_info{maxmemory_policy="noeviction"}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} will refuse writes at maxmemory, and is above 90% of it"

      - alert: RedkiteRejectingConnections
        expr: increase(redkite_rejected_connections_total[5m]) > 0
        for: 0m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} turns clients away; see maxclients"

      - alert: RedkiteStalling
        expr: redkite_eventloop_duration_recent_max > 250000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps all its clients waiting for over 250 ms at a time; see SLOWLOG"

      - alert: RedkiteSlowDisk
        expr: histogram_quantile(0.99, rate(redkite_event_duration_seconds_bucket{event="fsync"}[5m])) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} takes over 500 ms to sync its log"
