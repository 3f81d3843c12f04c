"""The figures of a sensitivity analysis: apart for the report, and side by side for `--plot`."""

from matplotlib.figure import Figure

from causalcli.designs.adjustment.confounding.contour import draw_contour
from causalcli.designs.adjustment.confounding.heat_map import draw_heat_map
from causalcli.designs.adjustment.confounding.records import ConfoundingResult
from causalcli.render.plots.labels import WIDTH, fitted


def contour_figure(result: ConfoundingResult) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.75), layout="constrained")
    draw_contour(figure.subplots(), result)
    return figure


def heat_map_figure(result: ConfoundingResult) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.75), layout="constrained")
    draw_heat_map(figure.subplots(), result)
    return figure


def sensitivity_figure(result: ConfoundingResult) -> Figure:
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    contour, heat_map = figure.subplots(1, 2, gridspec_kw={"wspace": 0.06})
    draw_contour(contour, result)
    draw_heat_map(heat_map, result)
    contour.set_title("The estimate, at worst, by a confounder's strength")
    heat_map.set_title("The estimate, adjusted for a simulated confounder")
    treatment, outcome = (fitted(result.named(term), 36) for term in (result.treatment, result.effect.outcome))
    title = f"Effect of {treatment} on {outcome} under hidden confounding"
    if result.is_rejected(result.effect):
        title += " (not causal)"
    figure.suptitle(title, x=0.01, ha="left", weight="bold")
    return figure
