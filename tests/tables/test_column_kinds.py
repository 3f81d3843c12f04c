"""Which cells are numbers, labels or missing: the same in a file, in blocks and in a frame."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reading_back import listed, notices, read, refusal

from causalcli.options.analysis import Reading
from causalcli.tables import text_files
from causalcli.tables.opening import open_data
from causalcli.tables.spool import spooled
from causalcli.tables.use import Use

LONG = ["9007199254740992", "9007199254740993"]


@pytest.fixture(params=["csv", "pandas", "polars"])
def column(request, write):
    def make(cells):
        frame = pl.DataFrame({"x": cells, "other": "a"})
        if request.param == "csv":
            return write(frame.write_csv(), "data.csv")
        return frame if request.param == "polars" else pd.DataFrame(frame.to_dict(as_series=False))

    return make


@pytest.mark.parametrize(
    ("cells", "use", "expected"),
    [
        (["1", " 2 ", "NA", "n/a", "NaN", "NULL", ".", ""], Use.COVARIATE, [1, 2, *[None] * 6]),
        (["Yes", "no", "YES", "NA", "."], Use.COVARIATE, ["Yes", "no", "Yes", None, None]),
        (["TRUE", "false", "False", "null"], Use.RESPONSE, ["TRUE", "false", "false", None]),
        (["EU", "NA", "None", " "], Use.COVARIATE, ["EU", "NA", "None", None]),
        (["a", "NA", "None", "b"], Use.RESPONSE, ["a", None, "None", "b"]),
        (["placebo", "10", "20", "NA"], Use.ARMS, ["placebo", "10", "20", None]),
        (["none", "some", "some", "12"], Use.COVARIATE, ["none", "some", "some", "12"]),
        (["18-24", "25-34", "65+"], Use.COVARIATE, ["18-24", "25-34", "65+"]),
        (["10", "2", "NA", "2.0"], Use.CATEGORY, [10, 2, None, 2]),
        (["007", "7", "NA"], Use.CATEGORY, ["007", "7", None]),
        (["007", "7"], Use.COVARIATE, [7, 7]),
        (LONG, Use.CATEGORY, LONG),
        (["1", "2", "3+"], Use.CATEGORY, ["1", "2", "3+"]),
        (["2020-01-31", "2020-02-01"], Use.CATEGORY, ["2020-01-31", "2020-02-01"]),
        (["AA", "Aa", "aa"], Use.CATEGORY, ["AA", "Aa", "aa"]),
        (["NA", ""], Use.COVARIATE, [None, None]),
    ],
)
def test_cells(column, cells, use, expected):
    assert read(column(cells), ["x"], use)["x"] == expected


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("approx 3", "holds numbers"),
        ("None", "holds numbers"),
        ("1_000", "holds numbers"),
        ("1,234.5", "thousands separator"),
        ("1 234", "thousands separator"),
        ("12%", "percent sign"),
        ("-$5", "currency sign"),
        ("5,00 €", "currency sign"),
        ("(1.5)", "minus sign"),
        ("−1.303", "minus sign"),
        ("１２", "ordinary digits"),
        ("-inf", "infinite"),
        ("#DIV/0!", "spreadsheet error"),
    ],
)
def test_a_stray_cell_is_named(column, cell, message):
    data = column(["1.5", "2", cell, "4"])
    error = refusal(data, ["x"])
    assert message in error and cell in error and error.startswith(("line 4:", "row 3"))
    assert read(data, ["x"], na=(cell,))["x"] == [1.5, 2, None, 4]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["10%", "20%", "10%"], "percent sign"),
        (["unknown"] * 5 + ["1", "2"], "'unknown'"),
        (["a", "b", "#N/A"], "spreadsheet error"),
        (["NORD", "Nord", "Nord", "Ost"], "'NORD' here and 'Nord' elsewhere"),
        (["yes", "no", "yes."], "'yes.' here"),
        *(([day], "holds dates") for day in ("2024-01-31", "1/31/2024", "31.01.2024", "31jan2024", "2024-01-31T10:00")),
    ],
)
def test_columns_that_are_refused(column, cells, message):
    assert message in refusal(column(cells), ["x"])


def test_a_slip_of_case_is_caught_in_categories_but_not_in_identifiers(column):
    assert "'nord'" in refusal(column(["Nord", "Nord", "nord", "Ost"]), ["x"], Use.CATEGORY)
    names = ["aB", "Ab", *(f"id{number}" for number in range(6000))]
    assert read(column(names), ["x"], Use.CATEGORY)["x"] == names
    assert "'Ab'" in notices(column(names), Use.CATEGORY)["similar-labels"]


def test_labels_that_look_missing_get_a_note(column):
    data = column(["EU", "NA", "Asia"])
    assert "--na NA" in notices(data)["label-looks-missing"]
    assert notices(data, na=("NA",)) == notices(data, Use.RESPONSE) == {}


def test_a_missing_code_matches_as_a_number(column):
    assert read(column(["1", "-99.0", "-99"]), ["x"], na=("-99",))["x"] == [1, None, None]
    assert read(pd.DataFrame({"x": np.float32([1, -99.9])}), na=("-99.9",))["x"] == [1, None]


@pytest.mark.parametrize(
    ("early", "late", "use", "expected"),
    [
        ("1.0", "A7", Use.CATEGORY, ("1.0", "A7")),
        ("7", "007", Use.CATEGORY, ("7", "007")),
        ("1", LONG[1], Use.CATEGORY, ("1", LONG[1])),
        ("", "north", Use.COVARIATE, (None, "north")),
        ("NA", "EU", Use.COVARIATE, ("NA", "EU")),
        ("NA", "yes", Use.COVARIATE, (None, "yes")),
        ("NA", "2.5", Use.COVARIATE, (None, 2.5)),
        ("Yes", "YES", Use.RESPONSE, ("Yes", "Yes")),
        ("north", "1.0", Use.COVARIATE, ("north", "1.0")),
    ],
)
@pytest.mark.parametrize("way", ["read", "blocks", "spool"])
def test_the_last_row_has_a_say(write, monkeypatch, early, late, use, expected, way):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 400)
    data = write("x,y\n" + f"{early},1\n" * 300 + f"{late},1\n", "data.csv")
    with open_data(data, Reading()) as source:
        if way == "spool":
            with spooled(source, {"x": use}, memory_bytes=1000) as spool:
                tables = list(spool)
        else:
            tables = source.gather({"x": use}, list) if way == "blocks" else [source.read({"x": use})]
    assert len({type(table.columns["x"]) for table in tables}) == 1
    assert listed(tables)["x"] == [expected[0]] * 300 + [expected[1]]


@pytest.mark.parametrize(("early", "late"), [("1.5", "oops"), ("Nord", "NORD"), ("1", "1e999")])
def test_a_late_fault_has_its_line(write, monkeypatch, early, late):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 400)
    assert "line 302:" in refusal(write("x,y\n" + f"{early},1\n" * 300 + f"{late},1\n", "data.csv"))


def test_late_identifiers_are_still_tidied(write, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 10_000)
    names = [f"id{number}" for number in range(12_000)]
    data = write("x,y\n" + "".join(f"{name},1\n" for name in [*names, " id5 "]), "data.csv")
    assert read(data, ["x"], Use.CATEGORY)["x"] == [*names, "id5"]


@pytest.mark.parametrize("padded", ["007", "+07", "-07", " 07", "\xa007"])
def test_one_padded_number_among_many_makes_them_identifiers(write, padded):
    cells = [*map(str, range(100)), padded]
    path = write("y,x\n" + "".join(f"1.5,{cell}\n" for cell in cells), "data.csv")
    assert read(path, use=Use.CATEGORY)["x"] == [cell.strip() for cell in cells]


@pytest.mark.parametrize(("last", "expected"), [("id 7", "id 7"), (" id7 ", "id7"), ("", None), ("12", "12")])
def test_the_last_of_very_many_identifiers_still_goes_by_the_rules(column, last, expected):
    cells = [f"id{number}" for number in range(21_000)]
    assert read(column([*cells, last]), ["x"], Use.CATEGORY)["x"] == [*cells, expected]
