"""`fit`: a spec learned from a graph and data."""

import os
from typing import Unpack

from causalcli.api.default_data import default_data
from causalcli.api.keywords import FitKeywords
from causalcli.files import FilePath, claimed
from causalcli.options.analysis import Reading
from causalcli.options.fields import reject_unknown, resolve
from causalcli.process_wide import keeping_warning_filters, single_threaded_algebra
from causalcli.results.base import Notice
from causalcli.results.fit import FitResult, LearnedVariable
from causalcli.spec.loading import load_spec
from causalcli.spec.model import Spec
from causalcli.studies.fitting.learning import learn_spec, require_learnable
from causalcli.studies.observed import columns_of, read_variables
from causalcli.tables.opening import open_data
from causalcli.words import listed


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
        warnings=(*source.notices, *_notices(variables, table.rows)),
    )


def _notices(variables: tuple[LearnedVariable, ...], rows: int) -> list[Notice]:
    notices = []
    if fewer := [f"{one.name} from {one.rows:,}" for one in variables if one.rows < rows]:
        message = f"cells are missing, so some functions were learned from fewer than {rows:,} rows: {listed(fewer)}"
        notices.append(Notice("rows-incomplete", message))
    if poor := [one.name for one in variables if one.verdict == "poor"]:
        message = f"the learned spec reproduces {listed(poor)} poorly; look for a missing edge, or edit the function"
        notices.append(Notice("poor-fit", message))
    return notices
