# promtool test rules dashboards/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a slow leak warns, and pages two hours before exhaustion
    interval: 1m
    input_series:
      - {series: 'jvmwatch_leak_suspected{instance="a"}', values: '0x9 1x200'}
      - {series: 'jvmwatch_heap_exhaustion_seconds{instance="a"}', values: '12000-60x199'}
    alert_rule_test:
      - {eval_time: 14m, alertname: JvmLeak}
      - eval_time: 15m
        alertname: JvmLeak
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a has a leak
              runbook: docs/runbooks.md#jvmleak
              report: http://a/report
      - {eval_time: 80m, alertname: JvmHeapFullSoon}
      - eval_time: 90m
        alertname: JvmHeapFullSoon
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: a will run out of heap in 1h 50m 0s
              runbook: docs/runbooks.md#jvmheapfullsoon
              report: http://a/report

  - name: thrashing does not flap
    interval: 1m
    input_series:
      - {series: 'jvmwatch_gc_thrashing{instance="a"}', values: '0 1 0 1 0 1 0x10'}
    alert_rule_test:
      - {eval_time: 3m, alertname: JvmThrashing}
      - eval_time: 4m
        alertname: JvmThrashing
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: a spends most of its time in garbage collection
              runbook: docs/runbooks.md#jvmthrashing
              report: http://a/report
      - {eval_time: 8m, alertname: JvmThrashing}

  - name: an OutOfMemoryError that was caught
    interval: 1m
    input_series:
      - {series: 'jvmwatch_resource_exhausted_total{instance="a", resource="heap"}', values: '0 0 1x20'}
    alert_rule_test:
      - {eval_time: 2m, alertname: JvmResourceExhausted}
      - eval_time: 3m
        alertname: JvmResourceExhausted
        exp_alerts:
          - exp_labels: {instance: a, severity: critical, resource: heap}
            exp_annotations:
              summary: a ran out of heap
              runbook: docs/runbooks.md#jvmresourceexhausted
              report: http://a/report
      - {eval_time: 15m, alertname: JvmResourceExhausted}

  - name: a long pause, and later a safepoint that does not end
    interval: 1m
    input_series:
      - {series: 'jvmwatch_gc_pause_longest_seconds{instance="a"}', values: '0.2 3 3 0.2 0.2 0.2'}
      - {series: 'jvmwatch_safepoint_in_progress_seconds{instance="a"}', values: '0 3.1 0 0 40 100'}
    alert_rule_test:
      - {eval_time: 1m, alertname: JvmLongPause}
      - eval_time: 2m
        alertname: JvmLongPause
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a was paused for 3s
              runbook: docs/runbooks.md#jvmlongpause
      - {eval_time: 3m, alertname: JvmLongPause}
      - eval_time: 5m
        alertname: JvmLongPause
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a was paused for 1m 40s
              runbook: docs/runbooks.md#jvmlongpause

  - name: a container that stays near its limit
    interval: 1m
    input_series:
      - {series: 'jvmwatch_container_memory_used_bytes{instance="a"}', values: '90 97x5'}
      - {series: 'jvmwatch_container_memory_limit_bytes{instance="a"}', values: '100x6'}
    alert_rule_test:
      - {eval_time: 2m, alertname: JvmNearContainerLimit}
      - eval_time: 3m
        alertname: JvmNearContainerLimit
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a uses 97% of its container's memory
              runbook: docs/runbooks.md#jvmnearcontainerlimit

  - name: a thread leak
    interval: 1m
    input_series:
      - {series: 'jvmwatch_threads{instance="a", pool="main"}', values: '1x90'}
      - {series: 'jvmwatch_threads{instance="a", pool="pool-N-thread-N"}', values: '99+5x90'}
    alert_rule_test:
      - {eval_time: 45m, alertname: JvmThreadGrowth}
      - eval_time: 70m
        alertname: JvmThreadGrowth
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a has 450 threads, and the count keeps growing
              runbook: docs/runbooks.md#jvmthreadgrowth

  - name: a deadlock
    interval: 1m
    input_series:
      - {series: 'jvmwatch_threads_deadlocked{instance="a"}', values: '0 2 2'}
    alert_rule_test:
      - {eval_time: 1m, alertname: JvmDeadlock}
      - eval_time: 2m
        alertname: JvmDeadlock
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: a has 2 deadlocked threads
              runbook: docs/runbooks.md#jvmdeadlock

  - name: an early warning on metaspace
    interval: 1m
    input_series:
      - {series: 'jvmwatch_resource_warning{instance="a", resource="metaspace"}', values: '0 1x10'}
      - {series: 'jvmwatch_resource_warning{instance="a", resource="heap"}', values: '0 1x10'}
    alert_rule_test:
      - {eval_time: 5m, alertname: JvmResourceWarning}
      - eval_time: 6m
        alertname: JvmResourceWarning
        exp_alerts:
          - exp_labels: {instance: a, severity: warning, resource: metaspace}
            exp_annotations:
              summary: a is running out of metaspace
              runbook: docs/runbooks.md#jvmresourcewarning
              report: http://a/report

  - name: a descriptor leak fires on its early warning, and once above 90%
    interval: 1m
    input_series:
      - {series: 'jvmwatch_file_descriptors{instance="a"}', values: '70+1x29'}
      - {series: 'jvmwatch_file_descriptors_limit{instance="a"}', values: '100x29'}
      - {series: 'jvmwatch_resource_warning{instance="a", resource="file_descriptors"}', values: '0x4 1x25'}
    alert_rule_test:
      - {eval_time: 9m, alertname: JvmNearFileDescriptorLimit}
      - eval_time: 10m
        alertname: JvmNearFileDescriptorLimit
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a uses 80% of its file descriptors
              runbook: docs/runbooks.md#jvmnearfiledescriptorlimit
      - eval_time: 28m
        alertname: JvmNearFileDescriptorLimit
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a uses 98% of its file descriptors
              runbook: docs/runbooks.md#jvmnearfiledescriptorlimit

  - name: mappings that stay near their limit without growing
    interval: 1m
    input_series:
      - {series: 'jvmwatch_memory_mappings{instance="a"}', values: '50 95x10'}
      - {series: 'jvmwatch_memory_mappings_limit{instance="a"}', values: '100x11'}
    alert_rule_test:
      - {eval_time: 5m, alertname: JvmNearMappingLimit}
      - eval_time: 6m
        alertname: JvmNearMappingLimit
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a uses 95% of its memory mappings
              runbook: docs/runbooks.md#jvmnearmappinglimit

  - name: a compiler that stays disabled
    interval: 1m
    input_series:
      - {series: 'jvmwatch_code_cache_used_bytes{instance="a"}', values: '99x30'}
      - {series: 'jvmwatch_code_cache_limit_bytes{instance="a"}', values: '100x30'}
      - {series: 'jvmwatch_compiler_enabled{instance="a"}', values: '1 0x29'}
      - {series: 'jvmwatch_resource_exhausted_total{instance="a", resource="code_cache"}', values: '0 1x29'}
    alert_rule_test:
      - {eval_time: 5m, alertname: JvmCodeCacheFull}
      - {eval_time: 5m, alertname: JvmResourceExhausted}
      - eval_time: 30m
        alertname: JvmCodeCacheFull
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a is short of code cache, with 99% in use
              runbook: docs/runbooks.md#jvmcodecachefull

  - name: a restart loop after an OutOfMemoryError, a kill, and an orderly restart
    interval: 1m
    input_series:
      - series: >-
          jvmwatch_previous_run_info{instance="a", address="10.0.0.1:9405", ending="after_report", resource="heap",
          verdict="leak", holder="static A.b"}
        values: '1 stale _x3 1x60'
      - {series: 'jvmwatch_start_time_seconds{instance="a", address="10.0.0.1:9405"}', values: '0 stale _x3 290x60'}
      - {series: 'jvmwatch_previous_run_info{instance="b", ending="unclean"}', values: '1x60'}
      - {series: 'jvmwatch_start_time_seconds{instance="b"}', values: '0x60'}
      - {series: 'jvmwatch_previous_run_info{instance="c", ending="orderly"}', values: '1x60'}
      - {series: 'jvmwatch_start_time_seconds{instance="c"}', values: '0x60'}
    alert_rule_test:
      - eval_time: 3m
        alertname: JvmRestartedAfterFailure
        exp_alerts:
          - exp_labels:
              instance: a
              address: 10.0.0.1:9405
              severity: critical
              ending: after_report
              resource: heap
              verdict: leak
              holder: static A.b
            exp_annotations:
              summary: "a restarted after a problem with heap: leak, held by static A.b"
              runbook: docs/runbooks.md#jvmrestartedafterfailure
              report: http://10.0.0.1:9405/report/previous
      - eval_time: 3m
        alertname: JvmKilled
        exp_alerts:
          - exp_labels: {instance: b, severity: warning, ending: unclean}
            exp_annotations:
              summary: b restarted after it was killed or crashed
              runbook: docs/runbooks.md#jvmkilled
              report: http://b/report/previous
      - {eval_time: 36m, alertname: JvmRestartedAfterFailure}
      - {eval_time: 36m, alertname: JvmKilled}

  - name: healthy JVMs never fire an alert
    interval: 1m
    input_series:
      # A cache that grows to a stable size
      - {series: 'jvmwatch_heap_exhaustion_seconds{instance="cache"}', values: '900-60x8'}
      - {series: 'jvmwatch_leak_suspected{instance="cache"}', values: '0x120'}
      - {series: 'jvmwatch_gc_thrashing{instance="cache"}', values: '0x120'}
      - {series: 'jvmwatch_gc_pause_longest_seconds{instance="cache"}', values: '0.01x60 1.2x2 0.01x56'}
      # A nearly full container with a spike, and one with no limit
      - {series: 'jvmwatch_container_memory_used_bytes{instance="nearly-full"}', values: '93x60 98 98 93x57'}
      - {series: 'jvmwatch_container_memory_limit_bytes{instance="nearly-full"}', values: '100x120'}
      - {series: 'jvmwatch_container_memory_used_bytes{instance="unlimited"}', values: '93x120'}
      # Pools that fill at once, fill over twenty minutes, and grow in bursts
      - {series: 'jvmwatch_threads{instance="step", pool="a"}', values: '50x40 800x80'}
      - {series: 'jvmwatch_threads{instance="ramp", pool="a"}', values: '50x40 50+30x20 650x60'}
      - {series: 'jvmwatch_threads{instance="burst", pool="a"}', values: '350x40 500x5 350x9 700x5 350x9 900x5 350x40'}
      # A start-up with one burst of collections, a warning that clears, and a code cache that fills and is swept
      - {series: 'jvmwatch_gc_thrashing{instance="warm-up"}', values: '1 0x119'}
      - {series: 'jvmwatch_resource_warning{instance="warm-up", resource="metaspace"}', values: '0 1x2 0x116'}
      - {series: 'jvmwatch_code_cache_used_bytes{instance="warm-up"}', values: '12+4x20 85x99'}
      - {series: 'jvmwatch_code_cache_limit_bytes{instance="warm-up"}', values: '100x120'}
      - {series: 'jvmwatch_compiler_enabled{instance="warm-up"}', values: '1x120'}
      # Many connections, with a short peak
      - {series: 'jvmwatch_file_descriptors{instance="connections"}', values: '5+8x10 85x40 95x2 85x65'}
      - {series: 'jvmwatch_file_descriptors_limit{instance="connections"}', values: '100x120'}
      - {series: 'jvmwatch_resource_warning{instance="connections", resource="file_descriptors"}', values: '0x120'}
      # A restart after an old failure
      - {series: 'jvmwatch_resource_exhausted_total{instance="old", resource="heap"}', values: '3x60 0x60'}
    promql_expr_test:
      - {eval_time: 120m, expr: 'count_over_time(ALERTS{alertstate="firing"}[120m])', exp_samples: []}
