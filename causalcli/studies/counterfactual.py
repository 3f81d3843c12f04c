"""The cells of a data file that an intervention would have changed."""

import numpy as np

from causalcli.errors import InputError
from causalcli.expressions.contrasts import reference_level
from causalcli.expressions.values import Column, Labels, Mask, event_label, is_missing, value_label
from causalcli.progress import LOGGER
from causalcli.simulation.abduction import is_test
from causalcli.simulation.counterfactuals import Counterfactual
from causalcli.simulation.model import Model
from causalcli.studies.observed import columns_of, read_variables
from causalcli.tables.cells import number_in
from causalcli.tables.part import spelled
from causalcli.tables.table import Source
from causalcli.tables.writing import Change
from causalcli.words import counted, suggestion


def changed_cells(model: Model, source: Source, seed: int) -> dict[str, Change]:
    """By column. `model` holds the interventions."""
    columns, affected = columns_of(model.spec, source), model.downstream(model.rules)
    for name in model.rules.keys() - columns.keys():
        raise InputError(
            f"no counterfactual: the rows do not hold the latent {name}", "intervene on an observed variable"
        )
    needed = affected.union(*(model.inputs[name] for name in affected))
    table = read_variables(model.spec, source, columns, (name for name in columns if name in needed))
    observed = {name: _as_modelled(model, name, column, source) for name, column in table.columns.items()}
    world = Counterfactual(model, observed, table.rows, seed, source.locate)
    world.run()
    for name, values in world.values.items():
        if (unknown := np.flatnonzero(is_missing(values) & ~is_missing(observed[name]))).size:
            where = f"{counted(len(unknown), 'row')}, such as {source.locate(int(unknown[0]))}"
            LOGGER.warning("warning: %s is left blank in %s: it depends on a cell that is missing", name, where)
    return {
        columns[name]: _as_read(
            values, table.columns[name], world.moved[name] & ~(is_missing(values) & is_missing(observed[name]))
        )
        for name, values in world.values.items()
    }


def _as_modelled(model: Model, name: str, column: Column, source: Source) -> Column:
    """A column as the kind of value that the spec gives this variable."""
    levels = model.levels.get(name)
    if levels is not None:
        found: Column = (column if isinstance(column, Labels) else spelled(column)).recoded(levels)
    elif not isinstance(column, Labels):
        if not is_test(model.equations[name].function.root):
            return column
        found = np.where((column == 0) | (column == 1), column, np.nan)  # as when 1 and 2 stand for no and yes
    elif (events := column.as_numbers()) is not None:
        return events
    else:
        found = np.array([*map(number_in, column.levels), None], dtype=float)[column.codes]
    if (strange := np.flatnonzero(is_missing(found) & ~is_missing(column))).size:
        row = int(strange[0])
        label = column.levels[column.codes[row]] if isinstance(column, Labels) else value_label(column[row])
        cause = f"{name} is {label!r} on {source.locate(row)}, which its function never gives"
        gives = "numbers" if isinstance(column, Labels) else "0 or 1"
        fix = suggestion(label, levels, "labels") if levels else f"recode the column: the function gives {gives}"
        raise InputError(cause, fix, model.spec.places.get(name))
    return found


def _as_read(values: Column, read: Column, rows: Mask) -> Change:
    """The data's own yes and no, or numbers, where the spec has the other."""
    if isinstance(values, Labels) and not isinstance(read, Labels):
        numbers = [*map(number_in, values.levels)]
        return Change(values if None in numbers else np.array([*numbers, None], dtype=float)[values.codes], rows)
    if isinstance(values, Labels) or not (isinstance(read, Labels) and event_label(read.levels)):
        return Change(values, rows)
    missing = np.isnan(values)
    if len(read.levels) != 2 or not np.isin(values[~missing], (0, 1)).all():
        return Change(values, np.full(len(rows), rows.any()))
    return Change(Labels(np.where(missing, -1, (values == 1) ^ reference_level(read.levels)), read.levels), rows)
