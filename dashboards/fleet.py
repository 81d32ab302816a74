"""The fleet dashboard. The series count of each panel is independent of the number of JVMs."""

from grafana_foundation_sdk.builders import dashboard, timeseries
from panels import (
    build_dashboard,
    build_graph,
    build_jvm_links,
    build_previous_run_table,
    build_stat,
    build_table,
    build_variable,
)

JOBS = '{job=~"$job"}'
CONTAINER_USAGE_RATIO = "jvmwatch_container_memory_used_bytes{0} / jvmwatch_container_memory_limit_bytes{0}"

LEAKING = f"jvmwatch_leak_suspected{JOBS} == 1"
THRASHING = f"jvmwatch_gc_thrashing{JOBS} == 1"
DEADLOCKED = f"jvmwatch_threads_deadlocked{JOBS} > 0"
EXHAUSTED = f"sum by (job, instance) (increase(jvmwatch_resource_exhausted_total{JOBS}[1h])) > 0"
NEAR_LIMIT = f"{CONTAINER_USAGE_RATIO.format(JOBS)} > 0.95"
FAILED_RUN = 'jvmwatch_previous_run_info{job=~"$job", resource!=""}'

# In ascending order of urgency.
PROBLEMS = {
    "long pause": f"jvmwatch_gc_pause_longest_seconds{JOBS} > 2",
    "killed or crashed in the last hour": f"jvmwatch_previous_run_unclean{JOBS} == 1"
    f" and time() - jvmwatch_start_time_seconds{JOBS} < 3600",
    "near the container limit": NEAR_LIMIT,
    "JIT compiler disabled": f"jvmwatch_compiler_enabled{JOBS} == 0",
    "running out of a resource": 'jvmwatch_resource_warning{job=~"$job", resource!="heap"} == 1',
    "leak": LEAKING,
    "not answering": f"up{JOBS} == 0 and on (job, instance) last_over_time(jvmwatch_info{JOBS}[1h])",
    "deadlock": DEADLOCKED,
    "heap full within 2 hours": f"jvmwatch_heap_exhaustion_seconds{JOBS} < 7200 and {LEAKING}",
    "ran out of a resource in the last hour": EXHAUSTED,
    "restarted after a failure in the last hour": f"{FAILED_RUN}"
    f" and on (job, instance) time() - jvmwatch_start_time_seconds{JOBS} < 3600",
    "thrashing": THRASHING,
}


def build_urgency_query() -> str:
    rows = [
        f'label_replace({urgency} * group by (job, instance) ({condition}), "problem", "{name}", "", "")'
        for urgency, (name, condition) in enumerate(PROBLEMS.items(), start=1)
    ]
    return "topk(100,\n  " + "\n  or ".join(rows) + "\n)"


def build_top_ten_graph(
    title: str, description: str, unit: str, template: str, aggregation: str = "topk", no_data_text: str = ""
) -> timeseries.Panel:
    """Selects ten JVMs at the end of the time range. A plain topk would draw every JVM that was ever selected."""
    expression = (
        f"({template.format(JOBS)}) and on (job, instance) {aggregation}(10, {template.format(JOBS + ' @ end()')})"
    )
    panel = build_graph(title, description, unit, {"{{job}} {{instance}}": expression}, no_data_text=no_data_text)
    return panel.data_links([*build_jvm_links("__field.labels")])


def build_fleet_dashboard() -> dashboard.Dashboard:
    builder = build_dashboard("jvmwatch-fleet", "Fleet", "Which JVMs need attention, and why.", "3h")
    builder.with_variable(build_variable("job", "").multi(True).include_all(True).all_value(".+"))
    builder.with_panel(build_stat("JVMs", "JVMs that export metrics.", f"count(jvmwatch_info{JOBS})"))
    for title, description, condition in [
        ("Leaking", "The agent has confirmed that the live set grows and is strongly reachable.", LEAKING),
        ("Thrashing", "JVMs that spend most of their time collecting a full heap.", THRASHING),
        ("Exhausted", "JVMs that ran out of memory, threads or another resource in the last hour.", EXHAUSTED),
        ("Deadlocked", "JVMs with deadlocked threads.", DEADLOCKED),
        ("Near the limit", "JVMs whose container uses over 95% of its memory limit.", NEAR_LIMIT),
    ]:
        builder.with_panel(build_stat(title, description, f"count({condition}) or vector(0)", red_threshold=1))
    problem_table = build_table(
        "Needs attention",
        "The hundred most urgent problems. Click a row to open its JVM.",
        build_urgency_query(),
        "urgency",
        no_data_text="No JVM needs attention",
        width=24,
    )
    builder.with_panel(problem_table.height(10).data_links([*build_jvm_links("__data.fields")]))

    builder.with_row(dashboard.Row("Previous runs"))
    builder.with_panel(build_previous_run_table(JOBS).data_links([*build_jvm_links("__data.fields")]))

    builder.with_row(dashboard.Row("Top 10"))
    for panel in [
        build_top_ten_graph(
            "Live set",
            "Heap usage after old collections, as a fraction of the maximum heap size.",
            "percentunit",
            "jvmwatch_heap_live_set_bytes{0} / jvmwatch_heap_max_bytes{0}",
        ),
        build_top_ten_graph(
            "Time until the heap is full",
            "For JVMs whose live set grows. A cache that is filling shows here too.",
            "s",
            "jvmwatch_heap_exhaustion_seconds{0}",
            "bottomk",
            "No live set is growing",
        ),
        build_top_ten_graph(
            "Container memory",
            "As a fraction of the limit, excluding page cache.",
            "percentunit",
            CONTAINER_USAGE_RATIO,
            no_data_text="No container limits",
        ),
        build_top_ten_graph(
            "Time in pauses", "Fraction of the last minute.", "percentunit", "jvmwatch_gc_time_ratio{0}"
        ),
        build_top_ten_graph(
            "Longest pause", "Of the last two to three minutes.", "s", "jvmwatch_gc_pause_longest_seconds{0}"
        ),
        build_top_ten_graph("Threads", "Platform threads.", "short", "sum by (job, instance) (jvmwatch_threads{0})"),
    ]:
        builder.with_panel(panel)

    builder.with_row(dashboard.Row("Agents"))
    builder.with_panel(
        build_table(
            "Versions",
            "JVM count by agent version and collector.",
            f"count by (version, collector) (jvmwatch_info{JOBS})",
            "JVMs",
        )
    )
    builder.with_panel(
        build_table(
            "Disabled features",
            "The JVM's stderr has the error for each failed feature.",
            f"count by (feature) (jvmwatch_feature_disabled{JOBS})",
            "JVMs",
            no_data_text="None",
        )
    )
    return builder
