"""`result.model`: statsmodels' own results, fitted when they are first asked for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from causalcli.analysis.findings import Findings
from causalcli.analysis.prepared import in_user_units
from causalcli.data.rows import Rows
from causalcli.design import Method
from causalcli.inference.finding import Finding
from causalcli.inference.reliability import default_errors
from causalcli.numerics.chunks import on_threads
from causalcli.question.question import Question
from causalcli.results.estimate import NoModelError


def model_fitter(by_outcome: Sequence[Findings], *, copy: bool) -> Callable[[], Any] | None:
    """None unless there is one such model. `copy` is for rows that may be the caller's, who is free to change them."""
    prepared = by_outcome[0].prepared
    own = [finding for findings in by_outcome for finding in findings.shown if finding.method.shows_statsmodels]
    if len(own) != 1 or prepared.question.roles.by:
        return None
    if prepared.repair is not None:
        return _repaired
    if not prepared.rows.is_held:
        return _not_held
    rows = prepared.rows.whole()
    if copy and len(rows) == rows.tally.read:
        numbers = {factor: values for factor, values in rows.values.items() if isinstance(values, np.ndarray)}
        copies = dict(zip(numbers, on_threads(np.copy, numbers.values(), len(rows)), strict=True))
        rows = replace(rows, values={**rows.values, **copies})  # the codes of a category are never the caller's
    return partial(_fitted, prepared.question, rows, own[0].method, _textbook_errors(own[0]))


def _textbook_errors(finding: Finding) -> str:
    """The kind that the method gave, before any allowance for thin evidence."""
    return finding.request.se or default_errors(finding.method, finding.data.census.clusters)


def _fitted(question: Question, rows: Rows, method: Method, errors: str) -> Any:
    return method.statsmodels_results(in_user_units(question, rows), question.roles.outcome.label, errors)


def _not_held() -> NoReturn:
    raise NoModelError(
        "these rows were read in blocks, and statsmodels needs them all at once", "add --summary to hold them"
    )


def _repaired() -> NoReturn:
    raise NoModelError("statsmodels' own table would not allow for the missing values", "leave out --missing")
