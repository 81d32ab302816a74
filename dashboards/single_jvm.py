"""The two single-JVM dashboards: the overview and leak triage."""

from grafana_foundation_sdk.builders import dashboard, stat, timeseries
from panels import build_dashboard, build_graph, build_previous_run_table, build_stat, build_table, build_variable


def build_selector(name: str, matcher: str = "") -> str:
    return f'jvmwatch_{name}{{job="$job", instance="$instance"{matcher and ", " + matcher}}}'


def build_rate(name: str) -> str:
    return f"rate({build_selector(name)}[$__rate_interval])"


def build_pause_rate(component: str) -> str:
    """Supports both forms: Prometheus drops the classic series when it ingests native histograms."""
    classic, native = (
        build_rate(f"gc_pause_seconds_{component}"),
        f"histogram_{component}({build_rate('gc_pause_seconds')})",
    )
    return f"sum by (kind, cause) ({classic} or {native})"


def build_pause_quantile(quantile: float) -> str:
    native, classic = f"sum({build_rate('gc_pause_seconds')})", f"sum by (le) ({build_rate('gc_pause_seconds_bucket')})"
    return f"histogram_quantile({quantile}, {native}) or histogram_quantile({quantile}, {classic})"


HEAP_POOLS = build_selector("pool_used_bytes", 'area="heap"')
NON_HEAP_POOLS = build_selector("pool_used_bytes", 'area="nonheap"')
CONTAINER_USAGE = build_selector("container_memory_used_bytes")
CONTAINER_LIMIT = build_selector("container_memory_limit_bytes")


def build_single_jvm_dashboard(uid: str, title: str, description: str, time_range: str) -> dashboard.Dashboard:
    builder = build_dashboard(uid, title, description, time_range)
    return builder.with_variable(build_variable("job", "")).with_variable(build_variable("instance", '{job="$job"}'))


def build_live_set_stat() -> stat.Panel:
    ratio = f"{build_selector('heap_live_set_bytes')} / {build_selector('heap_max_bytes')}"
    return build_stat(
        "Live set",
        "Heap usage after old collections, as a fraction of the maximum heap size.",
        ratio,
        "percentunit",
        0.9,
    )


def build_gc_time_stat() -> stat.Panel:
    return build_stat(
        "Time in pauses", "Fraction of the last minute.", build_selector("gc_time_ratio"), "percentunit", 0.1
    )


def build_heap_graph(width: int) -> timeseries.Panel:
    series = {
        "in use": f"sum({HEAP_POOLS})",
        "after the last collection": build_selector("heap_after_gc_bytes"),
        "live set": build_selector("heap_live_set_bytes"),
        "limit": build_selector("heap_max_bytes"),
    }
    description = "Usage that peaks at the limit is normal. A live set that keeps rising is not."
    return build_graph("Heap", description, "bytes", series, limit_legends=["limit"], width=width)


def build_thread_graph() -> timeseries.Panel:
    description = "Platform threads, with the numbers in their names replaced by N."
    return build_graph("Threads by name", description, "short", {"{{pool}}": build_selector("threads")}, stacked=True)


def build_class_graph() -> timeseries.Panel:
    description = "A count that only rises is a class loader leak."
    return build_graph(
        "Classes by loader", description, "short", {"{{loader}}": build_selector("classes_loaded")}, stacked=True
    )


def build_exhaustion_graph() -> timeseries.Panel:
    description = "Since the JVM started. Each step is a failure, caught or not."
    return build_graph(
        "Resource exhaustion", description, "short", {"{{resource}}": build_selector("resource_exhausted_total")}
    )


def build_limit_panels() -> list[timeseries.Panel]:
    usage = {
        legend: f"{build_selector(used)} / {build_selector(limit)}"
        for legend, used, limit in [
            ("file descriptors", "file_descriptors", "file_descriptors_limit"),
            ("memory mappings", "memory_mappings", "memory_mappings_limit"),
            ("code cache", "code_cache_used_bytes", "code_cache_limit_bytes"),
        ]
    }
    return [
        build_graph(
            "Usage of limits",
            "Against ulimit -n, vm.max_map_count and -XX:ReservedCodeCacheSize.",
            "percentunit",
            usage,
        ),
        build_graph(
            "File descriptors by kind",
            "A kind that only rises is never closed. `jvmwatch report PID` names the code that opens it.",
            "short",
            {"{{kind}}": build_selector("file_descriptors_by_kind")},
            stacked=True,
        ),
        build_graph(
            "Memory mappings by kind",
            "Each thread has two anonymous mappings, and each MappedByteBuffer one of a file.",
            "short",
            {"{{kind}}": build_selector("memory_mappings_by_kind")},
            stacked=True,
        ),
        build_graph(
            "Early warnings",
            "1 while a resource is close to its limit because of a leak or a limit that is too low.",
            "short",
            {"{{resource}}": build_selector("resource_warning")},
            no_data_text="No warning",
            width=12,
        ),
        build_graph(
            "JIT compiler",
            "0 while a full code cache has stopped it.",
            "short",
            {"enabled": build_selector("compiler_enabled")},
            no_data_text="Unknown for this JVM",
            width=12,
        ),
    ]


def build_memory_panels() -> list[timeseries.Panel]:
    return [
        build_heap_graph(8),
        build_graph("Heap by pool", "Bytes in use.", "bytes", {"{{pool}}": HEAP_POOLS}, stacked=True),
        build_graph(
            "Metaspace and code",
            "Compressed Class Space is a part of Metaspace.",
            "bytes",
            {"{{pool}}": NON_HEAP_POOLS},
        ),
        build_graph("Allocation", "By all threads.", "Bps", {"allocated": build_rate("heap_allocated_bytes_total")}),
        build_graph(
            "Promotion",
            "Into the old generation, in young pauses.",
            "Bps",
            {"promoted": build_rate("heap_promoted_bytes_total")},
            no_data_text="Not with this collector",
        ),
        build_graph(
            "Survivors by age",
            "After the last young pause. If the bytes do not decrease with age, copying survivors is wasted work.",
            "bytes",
            {"age {{age}}": build_selector("gc_survivor_bytes")},
            stacked=True,
            no_data_text="Not with this collector",
        ),
    ]


def build_pause_panels() -> list[timeseries.Panel]:
    return [
        build_graph(
            "Duration",
            "Quantiles are estimated from buckets. The longest is exact, and includes a pause in progress.",
            "s",
            {
                "median": build_pause_quantile(0.5),
                "99th percentile": build_pause_quantile(0.99),
                "recent maximum": build_selector("gc_pause_longest_seconds"),
            },
        ),
        build_graph(
            "Fraction of time",
            "Concurrent cycles are not pauses.",
            "percentunit",
            {"{{kind}}: {{cause}}": build_pause_rate("sum")},
            stacked=True,
        ),
        build_graph(
            "Frequency",
            "Pauses per minute.",
            "short",
            {"{{kind}}: {{cause}}": f"60 * {build_pause_rate('count')}"},
            stacked=True,
        ),
        build_graph(
            "Safepoints",
            "Time in all safepoints, including those outside GC.",
            "percentunit",
            {
                "stopped": build_rate("safepoint_seconds_total"),
                "time to safepoint": build_rate("safepoint_sync_seconds_total"),
            },
        ),
        build_graph(
            "Safepoint in progress",
            "Its duration at scrape time.",
            "s",
            {
                "safepoint": build_selector("safepoint_in_progress_seconds"),
                "pause": build_selector("gc_pause_in_progress_seconds"),
            },
        ),
        build_graph(
            "CPU",
            "In cores.",
            "short",
            {
                "process": build_rate("cpu_seconds_total"),
                "during pauses": f"sum({build_rate('gc_pause_cpu_seconds_total')})",
            },
        ),
    ]


def build_agent_panels() -> list[timeseries.Panel]:
    return [
        build_graph(
            "Age of polled values",
            "It rises while the JVM is stopped or its heap is full.",
            "s",
            {"{{source}}": build_selector("data_age_seconds")},
            width=12,
        ),
        build_graph(
            "Dropped events",
            "The agent drops events instead of blocking the JVM.",
            "ops",
            {"{{stage}}": build_rate("dropped_events_total")},
            width=12,
        ),
    ]


def build_jvm_dashboard() -> dashboard.Dashboard:
    builder = build_single_jvm_dashboard("jvmwatch-jvm", "JVM", "Memory, pauses, threads and classes of one JVM.", "1h")
    builder.with_panel(
        build_stat("Uptime", "Since the JVM started.", f"time() - {build_selector('start_time_seconds')}", "s")
    )
    builder.with_panel(build_live_set_stat()).with_panel(build_gc_time_stat())
    builder.with_panel(
        build_stat(
            "Longest pause", "Of the last two to three minutes.", build_selector("gc_pause_longest_seconds"), "s", 2
        )
    )
    builder.with_panel(build_stat("Threads", "Platform threads.", f"sum({build_selector('threads')})"))
    builder.with_panel(
        build_stat("Deadlocked", "Deadlocked threads.", build_selector("threads_deadlocked"), red_threshold=1)
    )
    rows = {
        "Memory": build_memory_panels(),
        "Pauses": build_pause_panels(),
        "Threads and classes": [build_thread_graph(), build_class_graph(), build_exhaustion_graph()],
        "Limits": build_limit_panels(),
        "Agent": build_agent_panels(),
    }
    return add_rows(builder, rows)


def build_process_panels() -> list[timeseries.Panel]:
    memory_breakdown = {
        "{{part}}": build_selector("memory_account_bytes"),
        "container usage": CONTAINER_USAGE,
        "container limit": CONTAINER_LIMIT,
    }
    description = "The parts add up to the resident size. The OOM killer runs when container usage reaches the limit."
    return [
        build_graph(
            "Memory breakdown",
            description,
            "bytes",
            memory_breakdown,
            stacked=True,
            limit_legends=["container usage", "container limit"],
            width=12,
        ),
        build_graph(
            "Native memory by library",
            "Allocated since sampling started, and not yet freed. `jvmwatch report PID` names the call sites.",
            "bytes",
            {"{{library}}": build_selector("native_live_bytes")},
            stacked=True,
            no_data_text="Not sampled until native memory grows",
            width=12,
        ),
        build_class_graph(),
        build_thread_graph(),
        build_exhaustion_graph(),
    ]


def build_leak_dashboard() -> dashboard.Dashboard:
    builder = build_single_jvm_dashboard(
        "jvmwatch-leak", "Leak triage", "Leak status, time to heap exhaustion and growing allocation sites.", "24h"
    )
    growth = build_selector("heap_live_set_growth_bytes_per_second")
    for panel in [
        build_stat(
            "Leak",
            "The live set grows and is strongly reachable. `jvmwatch report PID` names the holder.",
            build_selector("leak_suspected"),
            "bool_yes_no",
            1,
        ),
        build_stat(
            "Heap full in",
            "At the current growth rate of an established leak.",
            build_selector("heap_exhaustion_seconds"),
            "s",
            no_data_text="No leak",
        ),
        build_stat("Growth per hour", "Of the live set, if it is steady.", f"3600 * {growth}", "bytes"),
        build_live_set_stat(),
        build_gc_time_stat(),
        build_stat(
            "Container",
            "Fraction of its memory limit in use.",
            f"{CONTAINER_USAGE} / {CONTAINER_LIMIT}",
            "percentunit",
            0.95,
            "No limit",
        ),
    ]:
        builder.with_panel(panel)
    builder.with_panel(build_heap_graph(16))
    builder.with_panel(
        build_graph(
            "Time until the heap is full",
            "The series starts once the growth can be told apart from warm-up.",
            "s",
            {"time left": build_selector("heap_exhaustion_seconds")},
            no_data_text="No leak",
        )
    )
    no_suspects_text = "No allocation site grows, or the JDK is older than 11"
    builder.with_row(dashboard.Row("Suspects"))
    builder.with_panel(
        build_table(
            "Growing allocation sites",
            "Where the objects that survive were allocated.",
            f"3600 * sum by (site) ({build_selector('leak_suspect_growth_bytes_per_second')})",
            "growth per hour",
            "bytes",
            no_suspects_text,
        )
    )
    builder.with_panel(
        build_graph(
            "Surviving bytes by site",
            "Estimated from samples.",
            "bytes",
            {"{{site}}": build_selector("leak_suspect_bytes")},
            no_data_text=no_suspects_text,
            width=12,
        )
    )
    builder.with_row(dashboard.Row("Previous run"))
    builder.with_panel(build_previous_run_table('{job="$job", instance="$instance"}').height(4))
    return add_rows(builder, {"Process": build_process_panels(), "Limits": build_limit_panels()})


def add_rows(builder: dashboard.Dashboard, rows: dict[str, list[timeseries.Panel]]) -> dashboard.Dashboard:
    for title, panels in rows.items():
        builder.with_row(dashboard.Row(title))
        for panel in panels:
            builder.with_panel(panel)
    return builder
