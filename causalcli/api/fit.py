"""`fit`: a spec learned from a graph and data."""

import os
from collections.abc import Collection
from typing import Unpack

from causalcli.api.default_data import default_data
from causalcli.api.keywords import FitKeywords
from causalcli.files import FilePath, claimed
from causalcli.options.analysis import Reading
from causalcli.options.fields import reject_unknown, resolve
from causalcli.process_wide import keeping_warning_filters, single_threaded_algebra
from causalcli.results.base import Notice
from causalcli.results.fit import Extremes, FitResult, LearnedVariable
from causalcli.spec.loading import load_spec
from causalcli.spec.model import Spec
from causalcli.studies.fitting.learning import learn_spec, require_learnable
from causalcli.studies.observed import columns_of, read_variables
from causalcli.tables.opening import open_data
from causalcli.words import counted, listed


@keeping_warning_filters()
def fit(
    spec: FilePath | Spec, data: object = None, *, output: FilePath | None = None, **reading: Unpack[FitKeywords]
) -> FitResult:
    """Learn a function for each variable of the graph in `spec`, and report how well each reproduces `data`.

    The learned spec is the result's `yaml`, and is written to `output` if that is given.
    """
    reject_unknown(reading, Reading)
    loaded = load_spec(spec)
    require_learnable(loaded)
    data = default_data(loaded) if data is None else data
    with claimed({"output": output}, (loaded.file, data)) as outputs:
        with open_data(data, resolve(Reading, reading, loaded.analysis)) as source:
            table = read_variables(loaded, source, columns_of(loaded, source), loaded.graph.nodes)
        with single_threaded_algebra():
            text, variables = learn_spec(loaded, table.columns, source.name, str(output or "the learned spec"))
        if output is not None:
            outputs["output"].write(text)
    return FitResult(
        spec=loaded.file,
        data=source.name,
        output=None if output is None else os.fspath(output),
        rows=table.rows,
        variables=variables,
        yaml=text,
        warnings=(*source.notices, *_notices(variables, table.rows, loaded.graph.edges)),
    )


def _notices(variables: tuple[LearnedVariable, ...], rows: int, edges: Collection[tuple[str, str]]) -> list[Notice]:
    notices = []
    if fewer := [f"{one.name} from {one.rows:,}" for one in variables if one.rows < rows]:
        message = f"cells are missing, so some functions were learned from fewer than {rows:,} rows: {listed(fewer)}"
        notices.append(Notice("rows-incomplete", message))
    flawed, explained = {one.name for one in variables if one.verdict != "good"}, set()
    for one in variables:
        touched = [one.name, *(effect for cause, effect in edges if cause == one.name)]
        if one.extremes and (spoiled := [name for name in touched if name in flawed]):
            notices.append(_extreme_rows(one.name, one.extremes, spoiled))
            explained.update(spoiled)
    if poor := [one.name for one in variables if one.verdict == "poor" and one.name not in explained]:
        message = f"the learned spec reproduces {listed(poor)} poorly; look for a missing edge, or edit the function"
        notices.append(Notice("poor-fit", message))
    return notices


def _extreme_rows(name: str, found: Extremes, spoiled: list[str]) -> Notice:
    values = " to ".join(f"{value:,.10g}" for value in dict.fromkeys((found.min, found.max)))
    message = (
        f"{name} is {values} in {counted(found.rows, 'row')}, and {found.others_min:,.6g} to {found.others_max:,.6g} "
        f"in all others, which spoils the fit of {listed(spoiled)}; if that is an error or a code for a missing "
        "value, empty those cells and fit again"
    )
    return Notice("extreme-rows", message)
