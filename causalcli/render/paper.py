"""The columns of a result's table that a paper would print, rounded, with a caption and notes."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from causalcli.render.latex import booktabs, escaped, figure
from causalcli.render.objections import objections
from causalcli.render.pages.figures import decimals_for
from causalcli.results.base import LabelledResult, Result
from causalcli.results.estimate import Effect, EstimateResult, TrueEffect
from causalcli.results.study import StudyCell, StudyResult
from causalcli.results.tidy import Columns
from causalcli.results.truth import TruthResult
from causalcli.words import listed, number, p_value, percent

Column = tuple[str, str, list[str]]  # heading, alignment, cells
Rounding = Callable[[float], str]

_CAPTIONS = {
    "study": "Simulated analyses of the effect of {treatment} on {outcome}",
    "truth": "True effect of {treatment} on {outcome}",
    "fit": "Functions learned from {data}",
    "identify": "Roles in the effect of {treatment} on {outcome}",
    "graph": "Variables of the graph",
}
_FIGURES = {
    "study": ("truth", "bias", "rmse", "coverage", "power", "refuted", "failures"),
    "truth": ("value", "mc_se"),
    "fit": ("family", "rows", "distribution_gap", "correlation_gap", "verdict"),
    "identify": ("role", "latent", "adjusted", "selected"),
    "graph": ("role", "latent", "adjusted", "selected"),
}
_HEADINGS = {"n": "Rows", "rmse": "RMSE", "mc_se": "MC error", "name": "Variable", "table": "Quantity"}


def to_latex(result: Result) -> str:
    found, table = result.to_dict(), result.tidy()
    if isinstance(result, LabelledResult):
        found |= {role: result.named(found[role]) for role in ("treatment", "by") if found.get(role)}
        found |= {
            role: list(map(result.named, found[role])) for role in ("fixed_effects", "instruments") if role in found
        }
        table["outcome"] = list(map(result.named, table["outcome"]))
    about = dict(found)
    if "outcome" in table:
        about["outcome"] = listed(dict.fromkeys(table["outcome"]))
    caption = _CAPTIONS.get(result.command, "Effect of {treatment} on {outcome}").format_map(about)
    if "contrast_a" in table:
        arms = zip(table["contrast_a"], table["contrast_b"], strict=True)
        table["contrast"] = [None if first is None else f"{first} vs {second}" for first, second in arms]
        if len(set(table["contrast"])) == 1 and table["contrast"][0]:
            caption += f" ({table['contrast'][0]})"
    if result.command in _FIGURES:
        figures = [_column(name, table[name]) for name in _FIGURES[result.command] if _has(table, name)]
    else:
        figures = list(_effect_columns(table, found["level"]))
    keys = _key_columns(table, found, _coordinates(result))
    return booktabs(caption, [*keys, *figures], [*_notes(table, found), *objections(result)])


def _coordinates(result: Result) -> list[str]:
    """The design's own names for what tells its effects apart."""
    records: Iterable[Effect | StudyCell | TrueEffect] = ()
    if isinstance(result, EstimateResult):
        records = chain(result.estimates, *result.series.values())
    elif isinstance(result, StudyResult):
        records = result.cells
    elif isinstance(result, TruthResult):
        records = result.estimands or ()
    return list(dict.fromkeys(name for record in records for name, _ in record.coordinates))


def _has(table: Columns, name: str) -> bool:
    return any(value is not None for value in table.get(name, ()))


def _key_columns(table: Columns, found: Mapping[str, Any], coordinates: list[str]) -> Iterator[Column]:
    """Those that tell the rows apart."""
    if "table" in table and set(table["table"]) - {"naive", "estimates", "bounds"}:
        yield _column("table", [name.replace("_", " ").replace("naive", "estimates") for name in table["table"]])
    if "method" in table:
        yield _column("analysis", [_analysis(table, row) for row in range(len(table["method"]))])
    else:
        name = "name" if "name" in table else "estimand"
        yield _column(name, table[name])
    swept = [f"params_{name}" for name in found.get("swept", ())]
    for name in ("n", *swept, "outcome", "contrast", "group", *coordinates, "scale"):
        varies = len(set(table.get(name, ())) - {None}) > 1
        if varies or (name not in ("outcome", "contrast", "scale") and _has(table, name)):
            heading, alignment, cells = _column(name, table[name], "{:.12g}".format)
            if name in swept:
                heading = name.removeprefix("params_")
            yield (found.get("by") or heading) if name == "group" else heading, alignment, cells


def _analysis(table: Columns, row: int) -> str:
    method, estimand = table["method"][row], table["estimand"][row]
    if "benchmark" in table and table["benchmark"][row] is not None:
        return f"with a confounder of {table['multiple'][row]:g} times {table['benchmark'][row]}"
    is_plain = method == "naive" or estimand == "variance-weighted" or "truth" in table
    name = method if is_plain else f"{method} {estimand}"
    return f"{name} (unsupported)" if "supported" in table and table["supported"][row] is False else str(name)


def _effect_columns(table: Columns, level: float) -> Iterator[Column]:
    rounded = _rounding(table)
    scales = set(table["scale"]) - {None}
    scale = scales.pop() if len(scales) == 1 else "difference"
    if scale == "lift":
        rounded = _as_percentage
    yield _column("estimate" if scale == "difference" else scale, table["estimate"], rounded)
    yield "SE of log" if scale.endswith("ratio") else "SE", "r", [_cell(se, rounded) for se in table["se"]]
    yield f"{level * 100:g}% CI", "c", [_interval(table, row, rounded) for row in range(len(table["se"]))]
    for name, heading in (("p_value", "p"), ("p_adjusted", "Adjusted p")):
        if _has(table, name):
            yield heading, "r", [_cell(value, p_value) for value in table[name]]
    for name in ("rows", "events"):
        if _has(table, f"{name}_a"):
            counts = zip(table[f"{name}_a"], table[f"{name}_b"], strict=True)
            yield name.title(), "r", [" / ".join(_cell(n, number) for n in arms if n is not None) for arms in counts]


def _as_percentage(value: float) -> str:
    return f"{value:z,.2%}"


def _rounding(table: Columns) -> Rounding:
    """One number of decimals for the whole table."""
    pairs = zip(table["estimate"], table["se"], strict=True)
    decimals = decimals_for((estimate or 0, se) for estimate, se in pairs if se is not None)
    if decimals is None or decimals > 6:
        return number
    return lambda value: f"{value:z,.{decimals}f}" if abs(value) < 1e12 else number(value)


def _interval(table: Columns, row: int, rounded: Rounding) -> str:
    pieces = [(table["ci_low"][row], table["ci_high"][row])]
    is_bounded = all(end is not None and math.isfinite(end) for end in pieces[0])
    if not is_bounded and "confidence_set" in table and table["confidence_set"][row] is not None:
        pieces = table["confidence_set"][row]  # a weak instrument's may be two rays
    if any(None in piece for piece in pieces):
        return "n/a"
    return " and ".join(f"({_cell(low, rounded)}, {_cell(high, rounded)})" for low, high in pieces) or "empty"


def _column(name: str, values: list[Any], rounded: Rounding = lambda value: number(value, 3)) -> Column:
    heading = _HEADINGS.get(name, name.replace("_", " ").replace("-", " ").capitalize())
    alignment = "l" if any(isinstance(value, str | bool) for value in values) else "r"
    return heading, alignment, [_cell(value, rounded) for value in values]


def _cell(value: Any, rounded: Rounding) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return figure(f"{value:,}" if abs(value) > 9999 else str(value))  # a year has no comma
    return figure(rounded(value)) if isinstance(value, float) else escaped(str(value))


def _notes(table: Columns, found: Mapping[str, Any]) -> Iterator[str]:
    if "estimates" in found:
        sizes = sorted({one["rows"]["used"] for one in found["outcomes"]})
        yield f"N = {sizes[0]:,}." if len(sizes) == 1 else f"N = {sizes[0]:,} to {sizes[-1]:,}, by outcome."
        if len({effect["method"] for effect in found["estimates"]}) > 1:
            yield f"The answer is {found['answer']}'s."
    if found.get("where"):
        yield f"Only rows where {found['where']}."
    for test in found.get("heterogeneity", ()):
        if test["method"] == found["answer"] and test["p_value"] is not None:
            which = ", ".join([test["outcome"], *([" vs ".join(test["contrast"])] if test["contrast"] else [])])
            yield f"Test that the effect ({which}) differs by {found['by']}: p-value {p_value(test['p_value'])}."
    if "grid" in found:
        yield f"Robustness value: {percent(found['robustness_value'])}."
    for name, lead in (
        ("adjust", "Adjusted for"),
        ("fixed_effects", "Fixed effects:"),
        ("instruments", "Instruments:"),
    ):
        if "method" in table and found.get(name):
            yield f"{lead} {listed(found[name], limit=40)}."
    if found.get("weights"):
        yield f"Weighted by {found['weights']}."
    if "se_type" in table:
        kinds = listed(dict.fromkeys(effect["se_type"] for effect in found["estimates"]))
        clusters = f", with {found['clusters']:,} clusters of {found['cluster']}" if found.get("clusters") else ""
        if found.get("second_clusters"):
            clusters += f" and {found['second_clusters']:,} of {found['second_cluster']}"
        yield f"Standard errors: {kinds}{clusters}."
    if "naive" in table.get("method", ()):
        yield "The naive comparison is not adjusted."
    if "cells" in found:
        yield f"Each row is of {found['runs']:,} simulated data sets, with {found['level'] * 100:g}% intervals."
    if found.get("scale", "").endswith(("ratio", "lift")):
        yield f"The effect is on the {found['scale']} scale, and its errors are on the log scale."
