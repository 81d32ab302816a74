# Prometheus rules. They use only jvmwatch_* families, so they work under every `names=`.
# None uses raw heap usage, which reaches the limit in every healthy JVM.
# The `report` links need serve_reports=on, and HOST:PORT in the label `address` or else in `instance`.
groups:
  - name: jvmwatch
    rules:
      # The agent sets this gauge only once growth can be told apart from warm-up.
      - alert: JvmLeak
        expr: jvmwatch_leak_suspected == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has a leak"
          runbook: docs/runbooks.md#jvmleak
          report: "http://{{ or $labels.address $labels.instance }}/report"

      - alert: JvmHeapFullSoon
        expr: jvmwatch_heap_exhaustion_seconds < 2 * 3600 and jvmwatch_leak_suspected == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} will run out of heap in {{ $value | humanizeDuration }}"
          runbook: docs/runbooks.md#jvmheapfullsoon
          report: "http://{{ or $labels.address $labels.instance }}/report"

      # The range bridges short recoveries. It is shorter than `for`, so one episode of a few seconds does not fire.
      - alert: JvmThrashing
        expr: max_over_time(jvmwatch_gc_thrashing[2m]) == 1
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} spends most of its time in garbage collection"
          runbook: docs/runbooks.md#jvmthrashing
          report: "http://{{ or $labels.address $labels.instance }}/report"

      # A full code cache fails no operation, so it has its own, less severe alert.
      - alert: JvmResourceExhausted
        expr: increase(jvmwatch_resource_exhausted_total{resource!="code_cache"}[10m]) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} ran out of {{ $labels.resource }}"
          runbook: docs/runbooks.md#jvmresourceexhausted
          report: "http://{{ or $labels.address $labels.instance }}/report"

      # A JVM that exits on a failure is gone before the next scrape, so its successor reports it. The ranges bridge
      # the gaps of a restart loop.
      - alert: JvmRestartedAfterFailure
        expr: |
          last_over_time(jvmwatch_previous_run_info{resource!=""}[10m])
          and ignoring (ending, resource, verdict, holder)
            time() - last_over_time(jvmwatch_start_time_seconds[10m]) < 30 * 60
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.instance }} restarted after a problem with {{ $labels.resource }}:
            {{ $labels.verdict }}{{ with $labels.holder }}, held by {{ . }}{{ end }}
          runbook: docs/runbooks.md#jvmrestartedafterfailure
          report: "http://{{ or $labels.address $labels.instance }}/report/previous"

      - alert: JvmKilled
        expr: |
          last_over_time(jvmwatch_previous_run_info{ending="unclean", resource=""}[10m])
          and ignoring (ending, resource, verdict, holder)
            time() - last_over_time(jvmwatch_start_time_seconds[10m]) < 30 * 60
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} restarted after it was killed or crashed"
          runbook: docs/runbooks.md#jvmkilled
          report: "http://{{ or $labels.address $labels.instance }}/report/previous"

      # The resources that are excluded here have their own alerts.
      - alert: JvmResourceWarning
        expr: jvmwatch_resource_warning{resource!~"heap|file_descriptors|memory_mappings|code_cache"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is running out of {{ $labels.resource }}"
          runbook: docs/runbooks.md#jvmresourcewarning
          report: "http://{{ or $labels.address $labels.instance }}/report"

      - alert: JvmNearFileDescriptorLimit
        expr: |
          jvmwatch_file_descriptors / jvmwatch_file_descriptors_limit > 0.9
          or jvmwatch_file_descriptors / jvmwatch_file_descriptors_limit
            and ignoring (resource) jvmwatch_resource_warning{resource="file_descriptors"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its file descriptors"
          runbook: docs/runbooks.md#jvmnearfiledescriptorlimit

      - alert: JvmNearMappingLimit
        expr: |
          jvmwatch_memory_mappings / jvmwatch_memory_mappings_limit > 0.9
          or jvmwatch_memory_mappings / jvmwatch_memory_mappings_limit
            and ignoring (resource) jvmwatch_resource_warning{resource="memory_mappings"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its memory mappings"
          runbook: docs/runbooks.md#jvmnearmappinglimit

      # Usage alone is no condition: the JVM evicts cold code to keep compiling in a nearly full code cache.
      - alert: JvmCodeCacheFull
        expr: |
          jvmwatch_code_cache_used_bytes / jvmwatch_code_cache_limit_bytes
          and ignoring (resource) (
            jvmwatch_compiler_enabled == 0
            or increase(jvmwatch_resource_exhausted_total{resource="code_cache"}[10m]) > 0
            or jvmwatch_resource_warning{resource="code_cache"} == 1
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is short of code cache, with {{ $value | humanizePercentage }} in use"
          runbook: docs/runbooks.md#jvmcodecachefull

      # The longest pause stays in its gauge for at least two minutes.
      - alert: JvmLongPause
        expr: jvmwatch_gc_pause_longest_seconds > 2 or jvmwatch_safepoint_in_progress_seconds > 2
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} was paused for {{ $value | humanizeDuration }}"
          runbook: docs/runbooks.md#jvmlongpause

      - alert: JvmNearContainerLimit
        expr: jvmwatch_container_memory_used_bytes / jvmwatch_container_memory_limit_bytes > 0.95
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its container's memory"
          runbook: docs/runbooks.md#jvmnearcontainerlimit

      - record: instance:jvmwatch_threads:sum
        expr: sum without (pool) (jvmwatch_threads)

      # The minimum thread count rose in two consecutive 15-minute windows. A burst does not raise the minimum, and
      # a pool that reaches its size raises it once.
      - alert: JvmThreadGrowth
        expr: |
          instance:jvmwatch_threads:sum > 300
          and min_over_time(instance:jvmwatch_threads:sum[10m])
            > 25 + min_over_time(instance:jvmwatch_threads:sum[10m] offset 15m)
          and min_over_time(instance:jvmwatch_threads:sum[10m] offset 15m)
            > 25 + min_over_time(instance:jvmwatch_threads:sum[10m] offset 30m)
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has {{ $value }} threads, and the count keeps growing"
          runbook: docs/runbooks.md#jvmthreadgrowth

      - alert: JvmDeadlock
        expr: jvmwatch_threads_deadlocked > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has {{ $value }} deadlocked threads"
          runbook: docs/runbooks.md#jvmdeadlock
