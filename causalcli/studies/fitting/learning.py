"""A graph and data to a spec with functions, and how well that spec reproduces the data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from causalcli.data.magnitudes import require_usable_size
from causalcli.errors import InputError, NotEstimableError
from causalcli.expressions.values import Column, Integers, Labels, is_missing
from causalcli.options.analysis import Reading
from causalcli.options.fields import options_of
from causalcli.options.usual_names import usual_name
from causalcli.parallel import ordered_map
from causalcli.progress import tracked
from causalcli.results.fit import LearnedVariable
from causalcli.simulation.model import compile_model
from causalcli.simulation.sampler import make_sampler
from causalcli.spec.cycles import causal_order
from causalcli.spec.labels import labels_within
from causalcli.spec.loading import parse_spec
from causalcli.spec.model import Spec
from causalcli.spec.positions import positions_lines
from causalcli.spec.writing import labels_lines, settings_lines, yaml_text
from causalcli.studies.fitting.extremes import extremes_of
from causalcli.studies.fitting.families import Moved, learn_function
from causalcli.studies.fitting.likeness import (
    MOST_HEAP,
    chance_gap,
    correlation_gap,
    distribution_gap,
    end_gap,
    heap_gap,
    is_wild,
    moments,
    parent_limit_gaps,
    range_verdict,
)
from causalcli.studies.fitting.regression import is_distinct
from causalcli.studies.fitting.terms import held_in_range, straight_terms
from causalcli.words import counted, listed

MAX_LABELS = 50
_LEAST_ROWS = 20
_TWIN_ROWS = 50_000
_VERDICTS = {"good": 0.02, "fair": 0.08}  # the gap allowed beyond chance


@dataclass(frozen=True)
class _Function:
    parents: tuple[str, ...]
    family: str
    text: str
    rows: int


def require_learnable(spec: Spec) -> None:
    graph = spec.graph
    if not graph.nodes:
        raise InputError(f"{spec.file} has no graph to fit", "write what causes what under 'edges'")
    if graph.latent:
        hidden = [name for name in graph.nodes if name in graph.latent]
        cause = f"cannot learn a spec with latent variables: the data say nothing of {listed(hidden)}"
        fix = "fit the graph without them, then add them to the learned spec by hand"
        raise InputError(cause, fix, spec.places.get(hidden[0]))
    for first, second in graph.bidirected:
        cause = f"cannot learn a spec with {first} <-> {second}: the data say nothing of a hidden common cause"
        fix = "fit the graph without that edge, then add a latent variable to the learned spec by hand"
        raise InputError(cause, fix, spec.places.get(first))
    if graph.selections or spec.select:
        cause = "cannot learn a spec with a selection: the data say nothing of the rows that were left out"
        raise InputError(cause, "remove it, to learn a model of the selected rows alone")


def learn_spec(
    spec: Spec, observed: Mapping[str, Column], data_name: str, file: str
) -> tuple[str, tuple[LearnedVariable, ...]]:
    """The YAML text, and each variable's report."""
    columns = {name: _checked(name, observed[name]) for name in spec.graph.nodes}
    parents: dict[str, list[str]] = {name: [] for name in columns}
    for cause, effect in sorted(spec.graph.edges, key=lambda edge: edge[0] != spec.treatment):
        parents[effect].append(cause)
    treatment = spec.treatment or usual_name("treatment", spec.graph.nodes)
    moved = None if treatment is None else _moved(spec, treatment, parents)
    learning = ordered_map(lambda name: _learned(name, tuple(parents[name]), columns, moved), columns)
    functions = dict(zip(columns, tracked(learning, "learning functions", len(columns)), strict=True))
    if treatment is not None and moved is not None:
        _require_distinct_treatment(treatment, moved, parents, columns)

    def tried() -> tuple[str, Mapping[str, Column]]:
        text = _as_yaml(spec, functions, data_name, len(next(iter(columns.values()))))
        return text, make_sampler(compile_model(parse_spec(text, file))).table(0, _TWIN_ROWS)

    try:
        text, twin = tried()
        wild = [name for name in functions if is_wild(columns[name], twin[name])]
    except InputError:  # a function overflowed
        wild = list(functions)
    for name in wild:
        functions[name] = replace(functions[name], text=held_in_range(functions[name].text, columns))
    if wild:
        text, twin = tried()
    return text, tuple(_report(name, function, columns, twin) for name, function in functions.items())


def _moved(spec: Spec, treatment: str, parents: Mapping[str, list[str]]) -> set[str]:
    """The treatment, and the variables that it causes, directly or not."""
    found = {treatment}
    for name in causal_order(parents, dict.fromkeys(spec.graph.edges)):
        if not found.isdisjoint(parents[name]):
            found.add(name)
    return found


def _checked(name: str, column: Column) -> Column:
    """Labels come out with only the levels that are used, in sorted order."""
    if not isinstance(column, Labels):
        require_usable_size(name, float(np.nanmin(column, initial=0)), float(np.nanmax(column, initial=0)))
        return column
    levels = tuple(sorted(column.levels[code] for code in np.unique(column.codes) if code >= 0))
    if len(levels) > MAX_LABELS:
        cause = f"{name} has {len(levels):,} labels; fit takes at most {MAX_LABELS}"
        raise InputError(cause, "group its labels, or leave it out of the graph if it is an identifier")
    for level in levels:
        if level == "per" or ('"' in level and "'" in level):
            raise InputError(f"{name}'s label {level!r} cannot be written in a function", "rename that label")
    return column.recoded(levels)


def _require_distinct_treatment(
    treatment: str, moved: set[str], parents: Mapping[str, list[str]], columns: Mapping[str, Column]
) -> None:
    """Otherwise its effect would be learned as zero, or as that of another cause."""
    for name in parents:
        if treatment in parents[name]:
            rows = _complete([name, *parents[name]], columns)
            others = [one for one in parents[name] if one not in moved]
            if not is_distinct(treatment, {one: columns[one][rows] for one in (*others, treatment)}):
                reason = f"is constant or follows from {listed(others)}" if others else "is constant"
                cause = f"cannot learn the effect of {treatment} on {name}: in these rows {treatment} {reason}"
                raise NotEstimableError(cause, "use data in which it varies by itself, or remove its copy's edge")


def _complete(names: Iterable[str], columns: Mapping[str, Column]) -> Integers:
    return np.flatnonzero(~np.logical_or.reduce([is_missing(columns[name]) for name in names]))


def _learned(name: str, parents: tuple[str, ...], columns: Mapping[str, Column], moved: Moved) -> _Function:
    rows = _complete([name, *parents], columns)
    causes = {parent: columns[parent][rows] for parent in parents}
    needed = _LEAST_ROWS + (len(straight_terms(causes)) if len(rows) else 0)
    if len(rows) < needed:
        cause = f"only {counted(len(rows), 'row has', 'rows have')} {listed([name, *parents])}; {name} needs {needed}"
        raise InputError(cause, "use more data, or a graph with fewer causes")
    return _Function(parents, *learn_function(columns[name][rows], causes, moved=moved), len(rows))


def _as_yaml(spec: Spec, functions: Mapping[str, _Function], data_name: str, rows: int) -> str:
    source = "".join(letter if letter.isprintable() else " " for letter in data_name)
    lines = [
        f"# Learned by `causal fit` from {counted(rows, 'row')} of {source}.",
        "# Its effects are true only if the graph is.",
    ]
    lines += [
        f"{key}: {yaml_text(text)}" for key, text in (("name", spec.name), ("description", spec.description)) if text
    ]
    lines.append("variables:")
    lines += [f"  {yaml_text(name)}: {yaml_text(function.text)}" for name, function in functions.items()]
    roles = (("treatment", spec.treatment), ("outcome", spec.outcome))
    lines += [f"{role}: {yaml_text(name)}" for role, name in roles if name]
    lines.append(f"n: {rows}")
    lines += labels_lines(labels_within(spec.labels, functions))
    # How the data file was read does not apply to simulated rows.
    lines += settings_lines({key: one.value for key, one in spec.analysis.items() if key not in options_of(Reading)})
    lines += positions_lines(spec.graph.positions, spec.graph.bends)
    return "\n".join(lines) + "\n"


def _report(
    name: str, function: _Function, columns: Mapping[str, Column], twin: Mapping[str, Column]
) -> LearnedVariable:
    seen = columns[name][~is_missing(columns[name])]
    gap, link_gap = distribution_gap(seen, twin[name]), correlation_gap(name, function.parents, columns, twin)
    excess = max(gap - chance_gap(len(seen)), (link_gap or 0) - 2 * chance_gap(function.rows))
    drawn, at_ends, heap, by_range = twin[name], None, None, "good"
    if not (isinstance(seen, Labels) or isinstance(drawn, Labels)):
        (at_ends, beyond_chance), by_range = end_gap(seen, drawn), range_verdict(seen, drawn)
        excess = max(excess, 2 * beyond_chance)
        heaps = [heap_gap(seen, drawn), *parent_limit_gaps(name, function.parents, columns, twin)]
        heap, heap_beyond_chance = map(max, zip(*heaps, strict=True))
        excess = max(excess, heap_beyond_chance)
        if heap_beyond_chance > MOST_HEAP and by_range == "good":
            by_range = "fair"
    verdict = next((verdict for verdict, allowed in _VERDICTS.items() if excess <= allowed), "poor")
    return LearnedVariable(
        name=name,
        family=function.family,
        function=function.text,
        rows=function.rows,
        observed=moments(seen),
        simulated=moments(drawn),
        distribution_gap=gap,
        end_gap=at_ends,
        heap_gap=heap,
        extremes=extremes_of(columns[name]),
        correlation_gap=link_gap,
        verdict=max(verdict, by_range, key=(*_VERDICTS, "poor").index),
    )
