"""`counterfactual`: observed rows, had things been otherwise."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Unpack, overload

from causalcli.api.default_data import default_data
from causalcli.api.keywords import CounterfactualKeywords
from causalcli.errors import InputError
from causalcli.files import FilePath, claimed
from causalcli.options.analysis import Reading
from causalcli.options.assignments import Assignments, assignments
from causalcli.options.converters import SEED
from causalcli.options.fields import converted, reject_unknown, resolve
from causalcli.process_wide import keeping_warning_filters
from causalcli.progress import LOGGER, note
from causalcli.simulation.interventions import described, intervened
from causalcli.simulation.model import compile_model
from causalcli.spec.loading import load_spec
from causalcli.spec.model import Spec
from causalcli.studies.counterfactual import changed_cells
from causalcli.tables.opening import open_data
from causalcli.tables.table import Source
from causalcli.tables.verbatim import with_changes
from causalcli.tables.writing import Change, RowFormat

if TYPE_CHECKING:
    import pandas as pd


@overload
def counterfactual(
    spec: FilePath | Spec,
    data: object = None,
    *,
    do: Assignments = None,
    seed: int | str | None = None,
    set: Assignments = None,
    output: None = None,
    **reading: Unpack[CounterfactualKeywords],
) -> "pd.DataFrame": ...


@overload
def counterfactual(
    spec: FilePath | Spec,
    data: object = None,
    *,
    do: Assignments = None,
    seed: int | str | None = None,
    set: Assignments = None,
    output: FilePath,
    **reading: Unpack[CounterfactualKeywords],
) -> None: ...


@keeping_warning_filters()
def counterfactual(
    spec: FilePath | Spec,
    data: object = None,
    *,
    do: Assignments = None,
    seed: int | str | None = None,
    set: Assignments = None,
    output: FilePath | None = None,
    **reading: Unpack[CounterfactualKeywords],
) -> "pd.DataFrame | None":
    """Each row of `data` as it would have been under `do`, such as `{"T": 1}`, as a pandas frame.

    It is exact where noise is added on; for a discrete variable it is a draw, fixed by `seed`, from what the row
    allows. With `output`, the rows go to that file (`-` is standard output) and nothing is returned.
    """
    reject_unknown(reading, Reading)
    loaded, rules = load_spec(spec), assignments("--do", do, "T=1")
    if not rules:
        raise InputError("a counterfactual needs an intervention", "say what is otherwise, as in --do T=1")
    model = intervened(compile_model(loaded, assignments("--set", set, "effect=0.5")), rules)
    chosen_seed = converted("seed", SEED, seed) if seed is not None else loaded.seed or 0
    data = default_data(loaded) if data is None else data
    file_format = None if output is None else RowFormat(output)
    with claimed({"output": output}, (loaded.file, data)) as outputs:
        with open_data(data, resolve(Reading, reading, loaded.analysis)) as source:
            changes = changed_cells(model, source, chosen_seed)
            note(f"{source.name} under {described(model)}, by the functions of {loaded.file}")
            for notice in source.notices:
                LOGGER.warning("warning: %s", notice.message)
            if file_format is None:
                return _as_frame(data, source, changes)
            table = with_changes(source, changes)
        file_format.write(outputs["output"], table.typed() if file_format.is_parquet else table.frame)
    return None


def _as_frame(data: object, source: Source, changes: Mapping[str, Change]) -> "pd.DataFrame":
    import pandas as pd

    from causalcli.tables.pandas_frames import PandasPart
    from causalcli.tables.to_pandas import from_polars, with_cells

    if not isinstance(data, pd.DataFrame):
        return from_polars(with_changes(source, changes).typed())
    frame = data.copy()
    for index, name in enumerate(PandasPart(data, source.name).header):
        if name in changes and changes[name].rows.any():
            frame.isetitem(index, with_cells(data.iloc[:, index], changes[name].values, changes[name].rows).array)
    return frame
