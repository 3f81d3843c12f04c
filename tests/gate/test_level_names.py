"""What the levels of a category are called does not change a verdict."""

import numpy as np
import pandas as pd
import pytest

import causalcli


@pytest.mark.parametrize("seed", range(3))
def test_the_search_for_terms_does_not_depend_on_the_reference_level(seed):
    rng = np.random.default_rng(seed)
    level, w = rng.integers(0, 4, 1500), rng.normal(size=1500)
    hidden = 0.5 * w * (level == 0)
    treated = 1 * (rng.logistic(size=1500) < 2 * hidden)
    rows = pd.DataFrame({"T": treated, "w": w, "Y": treated + hidden + rng.normal(size=1500)})
    first, second = (
        causalcli.refute(rows.assign(g=np.array([*names])[level]), adjust="w,g", method="ols", check="specification")
        for names in ("abcd", "dcba")
    )
    assert first.checks[0].p_value == pytest.approx(second.checks[0].p_value, rel=1e-3)
