"""Show, convert or draw a spec's graph."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from causalcli.errors import InputError
from causalcli.expressions.parser import quoted_name
from causalcli.files import FilePath, claimed
from causalcli.graphs.roles import diagram
from causalcli.options.converters import choice
from causalcli.options.fields import converted
from causalcli.process_wide import keeping_warning_filters
from causalcli.question.variables import SpecQuestion
from causalcli.render.graph_text import WRITERS, exported
from causalcli.results.base import HIDDEN, Notice
from causalcli.results.graph import Diagram
from causalcli.spec.labels import labels_within
from causalcli.spec.loading import load_spec
from causalcli.spec.model import Spec
from causalcli.words import listed

FORMATS = ("text", *WRITERS, "svg", "png", "json", "markdown")
_BY_SUFFIX = {
    **{f".{format}": format for format in FORMATS[1:]},
    ".yml": "yaml",
    ".gv": "dot",
    ".mmd": "mermaid",
    ".md": "markdown",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Graph(Diagram):
    """`str()` gives it in the format that was asked for, and a notebook shows the picture."""

    format: str = field(default="text", metadata=HIDDEN)

    def render(self, format: str = "table") -> str:
        """Also takes `text`, `yaml`, `dagitty`, `dot`, `mermaid` and `svg`."""
        if format == "svg":
            from causalcli.render.plots.graph import graph_svg

            return graph_svg(self)
        return exported(self, format) if format in WRITERS else super().render("table" if format == "text" else format)

    def __str__(self) -> str:
        return self.render("text" if self.format == "png" else self.format)

    def _repr_html_(self) -> str:
        try:
            return self.render("svg")
        except InputError:
            return self.render("html")


@keeping_warning_filters()
def graph(
    spec: FilePath | Spec,
    *,
    format: str | None = None,
    output: FilePath | None = None,
    treatment: str | None = None,
    outcome: str | None = None,
    adjust: str | Sequence[str] | None = None,
    latent: str | Sequence[str] | None = None,
) -> Graph:
    """The graph in `spec`, with each variable's role, and with the variables in `adjust` and `latent` marked.

    `format` is text, yaml, dagitty, dot, mermaid, svg, png, json or markdown; `str()` of the result is that text.
    `output` is a file to write, whose ending gives the format if `format` does not.
    """
    chosen = _format(format, output)
    given = {"treatment": treatment, "outcome": outcome, "adjust": adjust, "latent": latent}
    roles = SpecQuestion(load_spec(spec), given)
    loaded = roles.spec
    adjusted = roles.adjusted or roles.held
    adjustable = set(loaded.graph.observed) - {roles.treatment, roles.outcome}
    for name in (name for name in adjusted if name not in adjustable):
        raise InputError(f"{name} cannot be adjusted for", "name observed variables other than treatment and outcome")
    drawn = diagram(
        loaded.graph, roles.treatment, roles.outcome, adjusted, labels_within(loaded.labels, set(loaded.graph.nodes))
    )
    drawn = replace(drawn, spec=loaded.file, select=_select(loaded), warnings=_losses(loaded, chosen))
    result = Graph(**vars(drawn), format=chosen)
    if output is not None:
        with claimed({"output": output}, (loaded.file, loaded.data)) as outputs:
            outputs["output"].write(_png(result) if chosen == "png" else str(result))
    return result


def _png(result: Graph) -> bytes:
    from causalcli.render.plots.graph import graph_figure
    from causalcli.render.plots.style import to_png

    return to_png(lambda: graph_figure(result))


def _format(format: str | None, output: FilePath | None) -> str:
    implied = None if output is None else _BY_SUFFIX.get(Path(output).suffix.lower())
    if format is None:
        if output is not None and implied is None:
            fix = "end its name with .svg, .png, .yaml, .dagitty, .dot or .mmd, or give --format"
            raise InputError(f"cannot tell what format {output} should be", fix)
        return implied or "text"
    chosen: str = converted("format", choice(*FORMATS, "table"), format).replace("table", "text")
    if implied not in (None, chosen):
        raise InputError(f"--format {chosen} does not match the name {output}", "leave out --format, or rename it")
    if chosen == "png" and output is None:
        raise InputError("a PNG needs a file", "add -o graph.png")
    return chosen


def _select(spec: Spec) -> str | None:
    """An expression of the variables that the rows are selected on, which needs no params or functions."""
    names = spec.graph.selected_on
    if spec.select and set(names) == set(spec.select.names):
        return spec.select.text
    return " and ".join(map(quoted_name, names)) or None


def _losses(spec: Spec, format: str) -> tuple[Notice, ...]:
    selected = spec.graph.selected
    if format == "yaml" and (len(selected) > 1 or any(cause in selected for cause, _ in spec.graph.edges)):
        message = "YAML has one selection, which causes nothing, so it may reject sets that the dagitty graph allows"
        return (Notice("selection", message),)
    refused = [repr(name) for name in spec.graph.nodes if name in ("graph", "node") or name.endswith("\\")]
    if format == "dagitty" and refused:
        return (Notice("reserved-name", f"dagitty itself cannot read {listed(refused, 'or')} as a name; rename it"),)
    return ()
