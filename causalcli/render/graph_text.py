"""A graph as YAML, dagitty, DOT or Mermaid text."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

import yaml

from causalcli.errors import InputError
from causalcli.graphs.dag import Point
from causalcli.render.sketch import FILLS, OTHER_FILL, marks, shown, with_selection_nodes
from causalcli.results.graph import Diagram, Variable
from causalcli.spec.positions import point_text, positions_lines
from causalcli.spec.writing import edge_name, labels_lines
from causalcli.words import printable

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
_DAGITTY_WORDS = frozenset({"graph", "node", "digraph", "dag", "pdag", "mag", "pag", "subgraph", "strict"})


def to_yaml(diagram: Diagram) -> str:
    """A graph-only spec."""
    causes = defaultdict(list)
    for cause, effect in diagram.edges:
        causes[effect].append(edge_name(cause))
    edges = [f"{', '.join(causes[one.name])} -> {edge_name(one.name)}" for one in diagram.variables if causes[one.name]]
    edges += [" <-> ".join(map(edge_name, pair)) for pair in diagram.bidirected]
    adjusted = [variable.name for variable in diagram.variables if variable.adjusted]
    spec = {
        "variables": {variable.name: None for variable in diagram.variables},
        "edges": edges,
        "latent": [variable.name for variable in diagram.variables if variable.latent or variable.selected],
        "treatment": diagram.treatment,
        "outcome": diagram.outcome,
        "select": diagram.select,
        "analysis": adjusted and {"adjust": adjusted},
    }
    kept = {key: value for key, value in spec.items() if value}
    text = yaml.dump(kept, Dumper=_SpecDumper, sort_keys=False, allow_unicode=True, width=2**30)
    drawing = [*labels_lines(diagram.labels or {}), *positions_lines(diagram.positions or {}, diagram.bends)]
    return text + "".join(f"{line}\n" for line in drawing)


class _SpecDumper(yaml.SafeDumper):
    """Indents lists, and writes None as an empty value."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


_SpecDumper.add_representer(type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", ""))


def to_dagitty(diagram: Diagram) -> str:
    diagram, lines = _with_placed_selections(diagram), []
    positions = diagram.positions or {}
    for variable in diagram.variables:
        role = {"treatment": ["exposure"], "outcome": ["outcome"]}.get(variable.role, [])
        label = shown(diagram, variable.name)
        labelled = [f"label={_dagitty_name(printable(label))}"] if label != variable.name else []
        flags = ",".join([*role, *marks(variable), *labelled, *_dagitty_pos(positions.get(variable.name))])
        lines.append(_dagitty_name(variable.name) + (f" [{flags}]" if flags else ""))
    for arrow, pairs in (("->", diagram.edges), ("<->", diagram.bidirected)):
        for one, other in pairs:
            bend = "".join(f" [{pos}]" for pos in _dagitty_pos(diagram.bends.get((one, arrow, other))))
            lines.append(f"{_dagitty_name(one)} {arrow} {_dagitty_name(other)}{bend}")
    return "\n".join(["dag {", *lines, "}\n"])


def _dagitty_pos(point: Point | None) -> list[str]:
    return [] if point is None else [f'pos="{point_text(point)}"']


def _with_placed_selections(diagram: Diagram) -> Diagram:
    """dagitty.net lays out the whole graph afresh if one node has no position, so a selection goes below its causes."""
    whole, positions = with_selection_nodes(diagram), dict(diagram.positions or {})
    for node, causes in zip(whole.variables[len(diagram.variables) :], diagram.selections, strict=True):
        if positions.keys() >= {*causes}:
            downs = [y for _, y in positions.values()]
            below = max(downs) + ((max(downs) - min(downs)) / 4 or 1)
            positions[node.name] = round(fmean(positions[cause][0] for cause in causes), 6), round(below, 6)
    return replace(whole, positions=positions)


def _dagitty_name(name: str) -> str:
    if _PLAIN.fullmatch(name) and name not in _DAGITTY_WORDS:
        return name
    # A last backslash would escape the closing quote, unless an escaped line break comes between them.
    line_break = "\\\n" if name.endswith("\\") else ""
    return '"' + name.replace('"', '\\"') + line_break + '"'


def to_dot(diagram: Diagram) -> str:
    diagram = _with_placed_selections(diagram)
    positions = diagram.positions or {}
    pinned: set[Point] = set()
    lines = [_dot_layout(diagram), 'node [shape=box, fontname="sans-serif"];']
    for variable in diagram.variables:
        square = variable.adjusted or variable.selected
        style = ["filled", "bold" if square else "rounded"]
        if variable.latent:
            style.append("dashed")
        look = f'style="{",".join(style)}", fillcolor="{_fill(variable)}"'
        label = printable(shown(diagram, variable.name))
        # Graphviz takes a name that starts with % for one of its own, and shows a number.
        if label != variable.name or label.startswith("%"):
            look += f", label={_dot_name(label)}"
        if variable.name in positions:
            x, y = positions[variable.name]
            pin = "" if (x, y) in pinned else "!"  # no stretching could part two nodes that are pinned to one spot
            pinned.add((x, y))
            look += f', pos="{point_text((x, -y))}{pin}"'  # Graphviz's y points up
        lines.append(f'{_dot_name(variable.name)} [{look}, tooltip="{", ".join([variable.role, *marks(variable)])}"];')
    lines += [" -> ".join(map(_dot_name, edge)) + ";" for edge in diagram.edges]
    hidden = " [dir=both, style=dashed, constraint=false];"
    lines += [" -> ".join(map(_dot_name, pair)) + hidden for pair in diagram.bidirected]
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _dot_layout(diagram: Diagram) -> str:
    """`dot` would ignore positions. `neato` keeps them, and stretches each axis until no boxes overlap."""
    if not diagram.positions:
        return "rankdir=LR;"
    extent = max(max(axis) - min(axis) for axis in zip(*diagram.positions.values(), strict=True))
    units_an_inch = extent / (2 * math.sqrt(len(diagram.positions))) or 1
    return f'layout=neato; inputscale="{units_an_inch:.3g}"; overlap=scalexy; sep="+12"; splines=true;'


def _dot_name(name: str) -> str:
    # Graphviz reads HTML entities in any label.
    return '"' + re.sub(r"&(?=#?\w+;)", "&amp;", name.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def to_mermaid(diagram: Diagram) -> str:
    # Numbered ids keep names such as `end` out of Mermaid's syntax.
    diagram, lines = with_selection_nodes(diagram), []
    ids = {variable.name: f"v{number}" for number, variable in enumerate(diagram.variables, 1)}
    for variable in diagram.variables:
        label = re.sub(r"[^\w .,]|(?<![^\W_])_|_(?![^\W_])|(?<=\d)\.(?= )", _entity, shown(diagram, variable.name))
        shape = '["{}"]' if variable.adjusted or variable.selected else '("{}")'
        lines.append(ids[variable.name] + shape.format(label))
    lines += [f"{ids[cause]} --> {ids[effect]}" for cause, effect in diagram.edges]
    lines += [f"{ids[one]} <-.-> {ids[other]}" for one, other in diagram.bidirected]
    for variable in diagram.variables:
        border = ",stroke-dasharray:4" if variable.latent else ""
        if variable.adjusted or variable.selected:
            border += ",stroke-width:3px"
        lines.append(f"style {ids[variable.name]} fill:{_fill(variable)},color:#222,stroke:#222{border}")
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _entity(found: re.Match[str]) -> str:
    return f"#{ord(found[0])};"


def _fill(variable: Variable) -> str:
    return FILLS.get(variable.role, OTHER_FILL)


WRITERS: dict[str, Callable[[Diagram], str]] = {
    "yaml": to_yaml,
    "dagitty": to_dagitty,
    "dot": to_dot,
    "mermaid": to_mermaid,
}


def exported(diagram: Diagram, format: str) -> str:
    for name in (variable.name for variable in diagram.variables):
        if printable(name) != name:
            raise InputError(f"the name {name!r} holds a line break or control character", "rename it in the spec")
    return WRITERS[format](diagram)
