"""`causal heterogeneity`."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Unpack

from causalcli.analysis.prepared import locating_rows
from causalcli.analysis.spec_truth import with_spec_truth
from causalcli.api.inputs import Inputs, opened
from causalcli.api.keywords import HeterogeneityKeywords
from causalcli.api.signatures import taking
from causalcli.benefits.answer import Learned, answered, learn
from causalcli.benefits.output import SavedRows, require_free_names
from causalcli.benefits.question import WhoBenefits, who_benefits, with_method
from causalcli.benefits.rows import Scored, new_rows, own_rows, prediction_notices
from causalcli.benefits.truth import with_row_truth
from causalcli.errors import InputError
from causalcli.expressions.values import Column
from causalcli.files import FilePath
from causalcli.options.analysis import Reading
from causalcli.options.commands import RECORDS
from causalcli.process_wide import single_threaded_algebra
from causalcli.results.heterogeneity import HeterogeneityResult
from causalcli.tables.opening import open_data
from causalcli.tables.table import Source
from causalcli.tables.writing import RowFormat
from causalcli.words import suggestion

if TYPE_CHECKING:
    import pandas as pd


@taking(*RECORDS["heterogeneity"])
def heterogeneity(
    data: object = None,
    *,
    spec: FilePath | None = None,
    predict: object = None,
    output: FilePath | None = None,
    plot: FilePath | None = None,
    **options: Unpack[HeterogeneityKeywords],
) -> HeterogeneityResult:
    """Find whether the effect varies, by how much, for whom, and whether targeting is worth it.

    `data` and `spec` are as for `estimate`. The result's `row_effects` holds an effect and an interval for each row of
    `predict`, which is a path or a frame, or else for each of the data's own. `output` names a file for those rows,
    and `plot` an SVG or PNG file.
    """
    return run(data, spec, predict, output, plot, options, keeps_rows=True)


def run(
    data: object,
    spec: FilePath | None,
    predict: object,
    output: FilePath | None,
    plot: FilePath | None,
    options: Mapping[str, Any],
    *,
    keeps_rows: bool,
) -> HeterogeneityResult:
    """`keeps_rows` is for `row_effects`, of which the command line has no need."""
    if plot is not None:
        from causalcli.render.plots.heterogeneity import heterogeneity_plot
        from causalcli.render.plots.style import picture_format, write_picture

        picture_format(plot)
    file_format = None if output is None else RowFormat(output)
    with ExitStack() as stack:
        inputs = stack.enter_context(
            opened(data, spec, with_method(options), RECORDS["heterogeneity"], output=output, plot=plot)
        )
        asked = who_benefits(inputs.with_settled_terms().questions, inputs.header)
        shown, source = data, inputs.source
        if predict is not None:
            shown, source = predict, stack.enter_context(open_data(predict, _reading(inputs, predict)))
            columns, count = _modifier_columns(asked, source)
        if output is not None or predict is not None:
            require_free_names(source.name, source.columns)
        analysed = replace(inputs, questions=[asked.question]).held()
        assert analysed.table is not None
        learned = learn(asked, analysed.by_outcome[0])
        average = with_spec_truth(analysed.result, analysed.by_outcome)
        scored: Callable[[], list[Scored]] = cache(partial(own_rows, learned, analysed.table.rows))
        if predict is not None:
            with locating_rows(source):
                new = new_rows(learned, columns, count)
            notices = dict.fromkeys([*average.warnings, *source.notices, *prediction_notices(new)])
            scored, average = new.copy, replace(average, warnings=tuple(notices))
        saved = SavedRows.of(shown, source, for_file=False) if keeps_rows else None
        result = with_row_truth(answered(learned, average, partial(_frame, learned, saved, scored)), learned)
        if file_format is not None:
            contrasts = [one.contrast for one in result.contrasts]
            rows = SavedRows.of(shown, source, for_file=True)
            file_format.write(
                inputs.outputs["output"], rows.as_polars(scored(), contrasts, typed=file_format.is_parquet)
            )
        if plot is not None:
            write_picture(lambda: heterogeneity_plot(result), inputs.outputs["plot"])
    return result


def _reading(inputs: Inputs, predict: object) -> Reading:
    """As for the data, but a sheet's name is the data's own. No output may replace the rows to predict."""
    reading = replace(inputs.settings.of(Reading), sheet=None)
    if not isinstance(predict, str | os.PathLike):
        return replace(reading, encoding=None)
    if predict == "-" and inputs.files[0] == "-":
        raise InputError("the data and --predict cannot both come from stdin", "give one of them as a file")
    for output in inputs.outputs.values():
        output.require_apart_from(predict)
    return reading


def _modifier_columns(asked: WhoBenefits, source: Source) -> tuple[dict[str, Column], int]:
    """Under the data's names for them, and the number of rows."""
    found = {}
    for name in dict.fromkeys(name for factor in asked.modifiers for name in factor.columns):
        if (own := source.find(name)) is None:
            cause = f"--predict: {source.name} lacks the modifier {name!r}"
            raise InputError(cause, f"add it, or choose --modifiers; {suggestion(name, source.columns, 'columns')}")
        found[name] = own
    table = source.read({own: asked.question.roles.uses[name] for name, own in found.items()})
    return {name: table.columns[own] for name, own in found.items()}, table.rows


def _frame(learned: Learned, saved: SavedRows | None, scored: Callable[[], list[Scored]]) -> "pd.DataFrame":
    assert saved is not None
    with single_threaded_algebra():
        return saved.as_pandas(scored(), [one.fit.contrast for one in learned.effects])
