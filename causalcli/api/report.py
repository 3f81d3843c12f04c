"""`causal report`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import Unpack

from causalcli.analysis.findings import Findings
from causalcli.analysis.population import baselines, flows, weight_summaries
from causalcli.api.inputs import Inputs, opened
from causalcli.api.keywords import ReportKeywords
from causalcli.api.provenance import provenance
from causalcli.api.refute import for_gate, refuted
from causalcli.api.report_benefits import benefits
from causalcli.api.report_sensitivity import Assessor
from causalcli.api.signatures import taking
from causalcli.errors import InputError
from causalcli.files import FilePath
from causalcli.options.commands import RECORDS
from causalcli.question.question import Question
from causalcli.registry import design_named
from causalcli.render.junit import to_junit
from causalcli.render.plots.style import picture_format, write_picture
from causalcli.render.report import is_report, to_document
from causalcli.results.estimate import Balance
from causalcli.results.graph import Diagram
from causalcli.results.report import ReportResult, Topic

Outputs = Mapping[str, FilePath | None]  # by option


@dataclass(frozen=True, kw_only=True, repr=False)
class Report(ReportResult):
    """`html` is the whole document, which a notebook shows. `str()` gives the verdict."""

    @cached_property
    def html(self) -> str:
        return to_document(self)

    def render(self, format: str = "table") -> str:
        return self.html if format == "html" else super().render(format)

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles from the notebook's.
        style = "width:100%;height:48em;border:0"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{escape(self.html)}"></iframe>'


@taking(*RECORDS["report"])
def report(
    data: object = None,
    *,
    spec: FilePath | None = None,
    output: FilePath | None = None,
    junit: FilePath | None = None,
    plot: FilePath | None = None,
    **options: Unpack[ReportKeywords],
) -> Report:
    """Estimate, refute and bound an effect, and set it all out as one self-contained HTML page.

    `output` names the file to write; with or without it, the result's `html` is the page. The other arguments, and
    the `verdict`, are as for `refute` and `sensitivity`.
    """
    outputs = {"output": output, "junit": junit, "plot": plot}
    _check_names(outputs)
    with opened(data, spec, options, RECORDS["report"], **outputs) as inputs:
        result = _analysed(inputs, outputs)
        if plot is not None:
            assessed = result.sensitivity[0]
            picture = design_named(assessed.effect.design).sensitivity().picture
            write_picture(partial(picture, assessed), inputs.outputs["plot"])
        if junit is not None:
            inputs.outputs["junit"].write(to_junit(result))
        if output is not None:
            inputs.outputs["output"].write(result.html)
    return result


def as_default_output(path: str) -> str:
    """`path`, for an output that the user did not name. It may replace only an earlier report."""
    if Path(path).is_file():
        with Path(path).open("rb") as stream:
            if not is_report(stream.read(1024)):
                raise InputError(f"{path} exists, and is not a report of causal's", "name the file to write with -o")
    return path


def _check_names(outputs: Outputs) -> None:
    output, plot = outputs["output"], outputs["plot"]
    if output is not None and Path(output).suffix.lower() not in (".html", ".htm", ""):
        raise InputError(f"a report is HTML, and {output} would not say so", "end its name with .html")
    if plot is not None:
        picture_format(plot)


def _analysed(inputs: Inputs, outputs: Outputs) -> Report:
    spec, assessor = inputs.questions[0].spec, Assessor(inputs, plot=outputs["plot"] is not None)
    notes: dict[Topic, str | None] = {}
    who, notes["benefits"] = benefits(inputs)
    analysed = for_gate(inputs)
    assert analysed.table is not None
    graph, notes["graph"] = _graph(inputs.questions[0])
    comparisons, notes["balance"] = _comparisons(analysed.by_outcome)
    sensitivity, notes["sensitivity"] = assessor.assessed(analysed)
    return Report(
        **refuted(inputs, analysed).as_fields(),
        output=None if outputs["output"] is None else os.fspath(outputs["output"]),
        provenance=provenance(inputs, analysed.table, outputs),
        notes={topic: note for topic, note in notes.items() if note},
        flow=flows(analysed.by_outcome),
        characteristics=baselines(analysed.by_outcome),
        weight_summary=tuple(weight_summaries(analysed.by_outcome)),
        sensitivity=sensitivity,
        comparisons=comparisons,
        graph=graph,
        benefits=who,
        description=spec.description if spec else None,
    )


def _comparisons(by_outcome: Sequence[Findings]) -> tuple[tuple[Balance, ...], str | None]:
    """Once for each set of rows and terms that the outcomes use."""
    tables: dict[str, Balance] = {}
    note = None
    for findings in by_outcome:
        compared = [design.comparisons(findings) for design in dict.fromkeys(one.design for one in findings.judged)]
        own, note = max(compared, key=lambda found: len(found[0]))
        for table in own:
            tables.setdefault(repr(replace(table, outcome="")), table)
    return tuple(tables.values()), note


def _graph(question: Question) -> tuple[Diagram | None, str | None]:
    """Or else a sentence on why there is none."""
    mapped = question.mapped
    if mapped is None:
        lack = "No spec was given, so there is no graph" if question.spec is None else "The spec has no graph"
        return None, f"{lack}, and nothing has checked the choice of variables against what causes what."
    from causalcli.graphs.roles import diagram

    held = set(question.roles.conditioned_on) - set(question.roles.treatment.columns)
    adjusted = [node for node, column in mapped.columns.items() if column in held]
    by_node = {node: question.labels[column] for node, column in mapped.columns.items() if column in question.labels}
    return diagram(mapped.graph, mapped.treatment, mapped.outcome, adjusted, {**question.labels, **by_node}), None
