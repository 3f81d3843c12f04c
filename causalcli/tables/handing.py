"""Columns as the pandas objects that the Python functions return."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalcli.expressions.values import Column, Labels


def pandas_frame(columns: Mapping[str, Column], whole: Collection[str] = ()) -> pd.DataFrame:
    """The frame takes over the arrays."""
    return pd.DataFrame({name: pandas_values(column, name in whole) for name, column in columns.items()}, copy=False)


def pandas_values(column: Column, whole: bool = False) -> Any:
    if isinstance(column, Labels):
        return pd.Series(list(column.levels)).array.take(column.codes, allow_fill=True)
    return column.astype(np.int64) if whole and np.abs(column).max(initial=0) < 2.0**63 else column
