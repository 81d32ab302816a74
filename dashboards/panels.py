"""Builders for the panels and variables that the dashboards share."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

DATASOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")


def build_query(expression: str, legend: str = "", index: int = 0) -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(expression).legend_format(legend).ref_id(ascii_uppercase[index])


def build_variable(name: str, selector: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(name.title())
        .datasource(DATASOURCE)
        .query(f"label_values(jvmwatch_info{selector}, {name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def build_dashboard(uid: str, title: str, description: str, time_range: str) -> dashboard.Dashboard:
    dashboard_links = dashboard.DashboardLink("jvmwatch").type(model.DashboardLinkType.DASHBOARDS).tags(["jvmwatch"])
    return (
        dashboard.Dashboard(f"jvmwatch / {title}")
        .uid(uid)
        .description(description)
        .tags(["jvmwatch"])
        .time(f"now-{time_range}", "now")
        .refresh("1m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(dashboard_links.placement("").include_vars(True).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    )


def build_jvm_links(labels: str) -> list[dashboard.DashboardLink]:
    """`labels` is the Grafana variable that contains the clicked series' or row's labels."""
    target = f"var-job=${{{labels}.job}}&var-instance=${{{labels}.instance}}&${{datasource:queryparam}}"
    return [
        dashboard.DashboardLink(title).url(f"/d/{uid}?{target}&${{__url_time_range}}")
        for title, uid in (("This JVM", "jvmwatch-jvm"), ("Leak triage", "jvmwatch-leak"))
    ]


def build_stat(
    title: str,
    description: str,
    expression: str,
    unit: str = "short",
    red_threshold: float | None = None,
    no_data_text: str = "",
) -> stat.Panel:
    """Set `no_data_text` only on a panel that can be empty for a healthy JVM."""
    steps = [model.Threshold(color="text")] + ([] if red_threshold is None else [model.Threshold(red_threshold, "red")])
    panel = (
        stat.Panel()
        .title(title)
        .description(description)
        .datasource(DATASOURCE)
        .with_target(build_query(expression).instant())
        .unit(unit)
        .graph_mode(options.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .span(4)
        .height(4)
    )
    return panel.no_value(no_data_text) if no_data_text else panel


def build_graph(
    title: str,
    description: str,
    unit: str,
    series: Mapping[str, str],
    *,
    stacked: bool = False,
    limit_legends: Sequence[str] = (),
    no_data_text: str = "",
    width: int = 8,
) -> timeseries.Panel:
    """`series` maps legends to expressions. Series in `limit_legends` are dashed and never stacked."""
    panel = (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(DATASOURCE)
        .unit(unit)
        .min(0)
        .fill_opacity(40 if stacked else 0)
        .show_points(options.VisibilityMode.NEVER)
        .legend(common.VizLegendOptions().show_legend(True).placement(options.LegendPlacement.BOTTOM))
        .tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI).sort(options.SortOrder.DESCENDING))
        .span(width)
        .height(8)
    )
    for index, (legend, expression) in enumerate(series.items()):
        panel.with_target(build_query(expression, legend, index))
    if stacked:
        panel.stacking(common.StackingConfig().mode(options.StackingMode.NORMAL))
    limit_style = {"stacking": {"mode": "none"}, "fillOpacity": 0, "lineStyle": {"fill": "dash", "dash": [10, 10]}}
    for legend in limit_legends:
        panel.override_by_name(
            legend, [model.DynamicConfigValue(f"custom.{key}", value) for key, value in limit_style.items()]
        )
    return panel.no_value(no_data_text) if no_data_text else panel


def build_table(
    title: str,
    description: str,
    expression: str,
    value_column: str,
    unit: str = "short",
    no_data_text: str = "",
    width: int = 12,
) -> table.Panel:
    """One row for each series, with the largest value first."""
    columns = {"excludeByName": {"Time": True, "__name__": True}, "renameByName": {"Value": value_column}}
    panel = (
        table.Panel()
        .title(title)
        .description(description)
        .datasource(DATASOURCE)
        .with_target(build_query(expression).instant().format(PromQueryFormat.TABLE))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=columns))
        .sort_by([common.TableSortByFieldState().display_name(value_column).desc(True)])
        .override_by_name(value_column, [model.DynamicConfigValue("unit", unit)])
        .span(width)
        .height(8)
    )
    return panel.no_value(no_data_text) if no_data_text else panel


def build_previous_run_table(selector: str) -> table.Panel:
    """Lists the JVMs that match `selector` and whose previous run failed or was killed."""
    info = f"jvmwatch_previous_run_info{selector}"
    failed = info.replace("}", ', resource!=""}') + " or " + info.replace("}", ', ending="unclean"}')
    return build_table(
        "Failed and killed runs",
        "How the previous run of each JVM ended. With serve_reports=on, its report is at /report/previous.",
        f"topk(100, max by (job, instance, ending, resource, verdict, holder) ({failed})"
        f" * on (job, instance) group_left () jvmwatch_previous_run_end_time_seconds{selector} * 1000)",
        "ended",
        "dateTimeFromNow",
        "No previous run failed",
        width=24,
    )
