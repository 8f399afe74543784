"""The look that the three dashboards share."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, heatmap, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from .promql import quantile, series

SOURCE = style.DataSourceRef(type_val="prometheus", uid="${datasource}")

MODEL = 'model=~"$model"'
TENANT = 'tenant=~"$tenant"'
SUBJECT = 'subject=~"$subject"'

# Where each filter finds its values: in a series that exists before any traffic, where there is one.
FILTERS = {
    "namespace": "maskwright_sandbox_queue",
    "model": series("maskwright_engines_ready"),
    "tenant": series("maskwright_requests_total"),
    "subject": series("maskwright_outputs_total", MODEL, TENANT),
}


def query(expression: str, legend: str = "", index: int = 0) -> prometheus.Dataquery:
    return (
        prometheus.Dataquery()
        .datasource(SOURCE)
        .ref_id(ascii_uppercase[index])
        .expr(expression)
        .legend_format(legend)
    )


def lines(title: str, description: str, unit: str, queries: Mapping[str, str]) -> timeseries.Panel:
    """A graph of these queries, by their legends."""
    return (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .targets([query(text, legend, n).range() for n, (legend, text) in enumerate(queries.items())])
        .unit(unit)
        .min(0)
        .span(8)
        .height(8)
        .fill_opacity(10)
        .legend(common.VizLegendOptions().show_legend(True).placement(style.LegendPlacement.BOTTOM))
        .tooltip(common.VizTooltipOptions().mode(style.TooltipDisplayMode.MULTI))
    )


def bars(title: str, description: str, queries: Mapping[str, str]) -> timeseries.Panel:
    """Counts of rare events. A bar is at least as wide as the usual time between scrapes."""
    return (
        lines(title, description, "short", queries)
        .interval("1m")
        .decimals(0)
        .no_value("None")
        .draw_style(style.GraphDrawStyle.BARS)
        .fill_opacity(80)
        .stacking(common.StackingConfig().mode(style.StackingMode.NORMAL))
    )


def percentiles(title: str, description: str, buckets: str) -> timeseries.Panel:
    return lines(title, description, "s", {f"p{n}": quantile(n / 100, buckets) for n in (50, 95, 99)})


def number(
    title: str, description: str, unit: str, expression: str, colors: Mapping[float | None, str] | None = None
) -> stat.Panel:
    """One figure. `colors` holds the colour from each value upwards, with None for the lowest."""
    steps = [model.Threshold(value, color) for value, color in (colors or {None: "text"}).items()]
    return (
        stat.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .with_target(query(expression).instant())
        .unit(unit)
        .span(4)
        .height(4)
        .graph_mode(style.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
    )


def ranking(title: str, description: str, unit: str, column: str, expression: str) -> table.Panel:
    """A row for each series, greatest first."""
    columns = {"excludeByName": {"Time": True}, "renameByName": {"Value": column}}
    return (
        table.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .with_target(query(expression).instant().format(PromQueryFormat.TABLE))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=columns))
        .sort_by([common.TableSortByFieldState().display_name(column).desc(True)])
        .unit(unit)
        .no_value("None")
        .span(12)
        .height(8)
    )


def distribution(title: str, description: str, expression: str) -> heatmap.Panel:
    return (
        heatmap.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .with_target(query(expression, "{{le}}").range().format(PromQueryFormat.HEATMAP))
        .calculate(False)
        .y_axis(heatmap.YAxisConfig().unit("s"))
        .unit("short")
        .interval("1m")
        .span(8)
        .height(8)
    )


def label_filter(label: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(SOURCE)
        .query(f"label_values({FILTERS[label]}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        # Also matches a series without the label: outside Kubernetes there is no namespace.
        .all_value(".*")
        .current(model.VariableOption(selected=True, text="All", value="$__all"))
    )


def board(
    name: str,
    description: str,
    filters: Sequence[str],
    rows: Mapping[str, Sequence[Builder[model.Panel]]],
) -> model.Dashboard:
    siblings = dashboard.DashboardLink("Maskwright").type(model.DashboardLinkType.DASHBOARDS)
    builder = (
        dashboard.Dashboard(f"Maskwright / {name}")
        .uid(f"maskwright-{name.lower()}")
        .description(description)
        .tags(["maskwright"])
        .time("now-1h", "now")
        .refresh("1m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(siblings.tags(["maskwright"]).include_vars(True).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    )
    for label in ("namespace", *filters):
        builder.with_variable(label_filter(label))
    for title, panels in rows.items():
        builder.with_row(dashboard.Row(title))
        for panel in panels:
            builder.with_panel(panel)
    built = builder.build()
    for position, placed in enumerate(built.panels or (), start=1):
        placed.id_val = position
    return built
