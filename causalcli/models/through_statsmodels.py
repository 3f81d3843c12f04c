"""Fitting the linear model with statsmodels. Its formulas are run as Python, so they hold only our own aliases."""

from typing import Any

import numpy as np

from causalcli.expressions.values import Floats
from causalcli.models.linear import LinearFit, Regression, with_coefficients
from causalcli.numerics.least_squares import triangular_factor
from causalcli.process_wide import ignoring_warnings
from causalcli.words import printable

# Above this many cells the blockwise kernel's answer stands alone; statsmodels would need several copies of them.
MAX_CELLS = 2_000_000


def refitted(regression: Regression, fit: LinearFit) -> LinearFit:
    """`fit`, with the coefficients that statsmodels finds for the same columns.

    It is given their triangular factor, with the outcome's. That is the rows turned by an orthogonal matrix, which
    changes no sum of squares, and unlike the normal equations loses no digits.
    """
    kept = np.append(fit.factors.kept, True)

    def factor_of(rows: slice | None) -> Floats:
        sample, stacked = regression.part(rows)
        columns = stacked if kept.all() else stacked[kept]
        return triangular_factor(columns if sample.weights is None else columns * np.sqrt(sample.weights))

    turned = triangular_factor(np.hstack(list(regression.over_chunks(factor_of))))
    norms = np.sqrt(np.diagonal(fit.moments.cross)[:-1][fit.factors.kept])
    results = _model(turned[:-1] / norms[:, None], turned[-1]).fit(method="qr")
    return with_coefficients(fit, np.asarray(results.params) / norms)


def summary(results: Any, level: float) -> str:
    outcome, terms = printable(results.model.endog_names), list(map(printable, results.model.exog_names))
    with ignoring_warnings():  # its normality tests complain of small samples
        return str(results.summary(outcome, terms, alpha=round(1 - level, 10)))


def _model(columns: Floats, outcome: Floats) -> Any:
    import pandas as pd
    from statsmodels.regression.linear_model import OLS

    # One matrix, and not a name a column: the formula parser cannot take more than a few hundred terms.
    # Only R² depends on `hasconst`, and finding it out costs two decompositions.
    data = pd.DataFrame({"outcome": outcome})
    return OLS.from_formula("outcome ~ 0 + terms", data, eval_env={"terms": columns.T}, missing="raise", hasconst=False)
