"""A row of totals is caught, and an honest row is not."""

import numpy as np
import pandas as pd
import pytest
from reading_back import read, refusal

from causalcli.tables import text_files

USED = ["W", "T", "Y"]


def units(count=60, seed=0):
    random = np.random.default_rng(seed)
    numbers = {"W": random.normal(size=count), "T": random.integers(0, 2, count), "Y": random.normal(5, 1, count)}
    return pd.DataFrame({"site": [f"s{row}" for row in range(count)], **numbers})


def summary(rows, label, how="sum"):
    return pd.DataFrame([{"site": label, **rows[USED].agg(how)}])


ROWS = units()
HALVES = ROWS[:30], ROWS[30:]
FILES = {
    "total": ([ROWS, summary(ROWS, "Total")], 62),
    "no label": ([ROWS, summary(ROWS, "")], 62),
    "at the top": ([summary(ROWS, "United States"), ROWS], 2),
    "mean": ([ROWS, summary(ROWS, "Average", "mean")], 62),
    "total and mean": ([ROWS, summary(ROWS, "Sum"), summary(ROWS, "Mean", "mean")], 62),
    "of rows since removed": ([ROWS[:40], summary(ROWS, "Grand total")], 42),
    "of one column": ([ROWS, summary(ROWS, "TOTAL:").assign(W=np.nan, T=np.nan)], 62),
    "subtotals": ([HALVES[0], summary(HALVES[0], "A Total"), HALVES[1], summary(HALVES[1], "B Total")], 63),
}


@pytest.mark.parametrize("form", FILES)
def test_it_is_caught_though_its_label_is_not_used(tmp_path, monkeypatch, form):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 300)
    pieces, line = FILES[form]
    pd.concat(pieces).round(3).to_csv(tmp_path / "data.csv", index=False)
    pd.concat(pieces).to_excel(tmp_path / "data.xlsx", index=False)
    assert refusal(tmp_path / "data.csv", USED).startswith(f"line {line}: this is a row of totals")
    assert refusal(tmp_path / "data.xlsx", USED).startswith(f"row {line}: this is a row of totals")


def test_it_is_caught_in_a_frame():
    frame = ROWS[USED].copy()
    frame.loc["Total"] = frame.sum()
    assert "(index Total)" in refusal(frame)


def test_a_firm_may_be_called_total(tmp_path):
    for seed in range(40):
        rows = units(20, seed)
        rows.loc[19, "site"] = "Total"
        rows.to_csv(tmp_path / "data.csv", index=False)
        assert len(read(tmp_path / "data.csv", USED)["Y"]) == 20


def test_small_whole_numbers_raise_no_alarm():
    random = np.random.default_rng(1)
    for _ in range(1500):
        count = int(random.integers(3, 15))
        frame = pd.DataFrame(
            {"W": random.integers(-2, 3, count), "T": random.integers(0, 2, count), "Y": random.poisson(1, count)}
        )
        assert len(read(frame)["Y"]) == count
