"""Files as other programs write them: pandas' Parquet, JSON Lines, table formats, Qualtrics and workbooks."""

import csv
import gzip
import json
import pickle
import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlwt
from arro3 import io as arrow_io
from arro3.core import Array, DataType, Table
from reading_back import notices, read, refusal

import causalcli
from causalcli.tables import part, text_files
from causalcli.tables.use import Use

WRITERS = [arrow_io.write_parquet, arrow_io.write_ipc, arrow_io.write_ipc_stream]


def trial(rows=200):
    rng = np.random.default_rng(0)
    g, w = rng.integers(1, 5, rows), rng.normal(size=rows).round(3)
    t = (rng.random(rows) < np.where(g % 2, 0.3, 0.7)).astype(int)
    return pl.DataFrame({"g": g, "W": w, "T": t, "Y": (t - 4 * (g % 2) + w + rng.normal(size=rows)).round(3)})


def effect(data, **options):
    return causalcli.estimate(data, **{"method": "ols", **options}).estimates[0]


def as_pandas_writes(frame, write, path, index=(), categorical=()):
    kinds = {name: "categorical" if name in categorical else "int64" for name in frame.columns}
    columns = [{"name": name, "field_name": name, "pandas_type": kind} for name, kind in kinds.items()]
    table = Table.from_arrow(frame)
    described = json.dumps({"index_columns": list(index), "columns": columns})
    write(table.with_schema(table.schema.with_metadata({"pandas": described})), path)
    return path


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("index", ["__index_level_0__", "id"])
def test_an_index_is_no_covariate_and_a_categorical_no_number(tmp_path, write, index):
    rows = trial().sort("Y")
    path = as_pandas_writes(rows.with_row_index(index), write, tmp_path / "data", [index], ["g"])
    assert effect(path, adjust_all=True).estimate == pytest.approx(effect(rows, adjust="C(g),W").estimate)
    assert ("id" in read(path)) == (index == "id")


@pytest.mark.parametrize("write", WRITERS)
def test_awkward_types_do_no_harm(tmp_path, monkeypatch, capfd, write):
    monkeypatch.setattr(part, "BLOCK_CELLS", 8)
    columns = {
        "x": Array([1.5, 2], DataType.float64()),
        "at": Array([0, 60_000], DataType.int64()).cast(DataType.timestamp("ms", tz="+05:30")),
        "many": Array(pl.Series([[1], [2]]).rechunk().to_frame().pipe(Table.from_arrow).column(0).chunk(0)).cast(
            DataType.large_list_view(DataType.int64())
        ),
        "code": Array([7, 8], DataType.int64()).cast(DataType.dictionary(DataType.int8(), DataType.int64())),
    }
    write(Table.from_pydict(columns), tmp_path / "data")
    assert read(tmp_path / "data", ["x", "code"]) == {"x": [1.5, 2], "code": ["7", "8"]}
    assert read(tmp_path / "data", ["at"], Use.COMPARED)["at"][0] == "1970-01-01T05:30:00+05:30"
    assert "convert it" in refusal(tmp_path / "data", ["many"])
    assert capfd.readouterr().err == ""


def test_a_type_that_only_polars_has(tmp_path):
    pl.DataFrame({"x": pl.Series([1], dtype=pl.Int128)}).write_parquet(tmp_path / "data")
    assert read(tmp_path / "data") == {"x": [1]}


@pytest.mark.parametrize(
    ("marker", "named", "opened"),
    [
        ("_delta_log/0.json", "Delta Lake", ["", "year=1"]),
        ("metadata/v1.metadata.json", "Iceberg", ["", "data", "data/year=1"]),
        (".hoodie/hoodie.properties", "Hudi", ["", "year=1"]),
    ],
)
def test_tables_that_keep_deleted_rows_are_named(tmp_path, marker, named, opened):
    for path in (marker, *(f"{folder or '.'}/part.parquet" for folder in opened)):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        trial(3).write_parquet(tmp_path / path)
    assert all(named in refusal(tmp_path / folder) for folder in opened)


@pytest.mark.parametrize("chunk", [1, 1 << 20])
@pytest.mark.parametrize("gap", ["null", "NaN"])
def test_json_lines(tmp_path, monkeypatch, chunk, gap):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", chunk)
    lines = [
        '\ufeff{"x": 1, "ok": true, "id": 9007199254740993, "odd": {"a": 1}}',
        "",
        "",
        f'{{"ok": false, "x": {gap}, "id": 2, "odd": 3, "word": "5\\" nail"}}',
        '{"x": 1.2345678901234567e-12, "id": "007", "late": 4, "odd": [1]}',
    ]
    path = tmp_path / "data"
    path.write_bytes("\r\n".join(lines).encode())
    assert read(path, ["x", "ok", "late", "word"]) == {
        "x": [1, None, 1.2345678901234567e-12],
        "ok": ["true", "false", None],
        "late": [None, None, 4],
        "word": [None, '5" nail', None],
    }
    assert read(path, ["id"], Use.CATEGORY) == {"id": ["9007199254740993", "2", "007"]}
    path.write_text('{"x": 1}\n\n{"x": "oops"}\n{"x": 2}')
    assert refusal(path).startswith("line 3:")
    path.write_bytes(b'{"x": 1}\r{"x": 2}\r')
    assert read(path) == {"x": [1, 2]}
    path.write_text('# exported today\n{"x": 1}\n')
    assert "line 1 is not" in refusal(path)
    for fault in ('{"x": 2', "[1]", "3", "null", '{"x": 2}{"x": 3}', '{"x": 2},'):
        path.write_text(f'{{"x": 1}}\n{fault}\n{{"x": 2}}\n')
        assert "line 2 is not" in refusal(path)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (gzip.compress(b"X\n\0\0\0\3\0\4\3\1"), "readRDS"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\3"), "R workspace"),
        (gzip.compress(b"PAR1\x15\x00"), "Parquet inside gzip"),
        (pickle.dumps([1]), "pickle"),
        (b"SQLite format 3\0\x10", "SQLite"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b'[{"x": 1},\n{"x": 2}]', "not JSON Lines"),
        (b'{\n  "x": [1, 2]\n}', "not JSON Lines"),
        (b'{"x":{"0":1,"1":2}}', "not JSON Lines"),
        *((np.random.default_rng(seed).bytes(200 * seed), "not a text table") for seed in range(1, 9)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named_and_no_encoding_is_advised(tmp_path, content, named):
    (tmp_path / "data").write_bytes(content)
    error = refusal(tmp_path / "data")
    assert named in error and "encoding" not in error


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1251"])
def test_text_in_other_encodings_is_not_taken_for_binary(tmp_path, encoding):
    (tmp_path / "data").write_text("доза,y\n1,да\n", encoding)
    assert "encoding" in refusal(tmp_path / "data")
    assert read(tmp_path / "data", encoding=encoding) == {"доза": [1], "y": ["да"]}


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_qualtrics_label_rows(tmp_path, form):
    rows = [["ResponseId", "Q1", "arm"], ["Response ID", "How likely,\nfrom 1 to 7?", "arm"]]
    if form == "csv":
        rows.append([json.dumps({"ImportId": name}) for name in rows[0]])
    frame = pd.DataFrame([*rows, ["R_1", 3, "a"], ["R_2", 5, "b"], ["R_3", 4, "b"]])
    path = tmp_path / f"data.{form}"
    (frame.to_csv if form == "csv" else frame.to_excel)(path, header=False, index=False)
    assert read(path, ["Q1", "arm"]) == {"Q1": [3, 5, 4], "arm": ["a", "b", "b"]}
    assert "Qualtrics" in notices(path)["label-rows"]


def test_a_long_cell_is_advised_whole(write):
    cell = "How satisfied are you with the service that you were given, all things considered?"
    assert cell in refusal(write(f'x,y\n1,1\n2,"{cell}"\n3,2\n4,3\n', "data.csv"))


def sheet(folder, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def test_merged_cells(tmp_path):
    rows = [[None, "arm", "x", "y"], [None, "a", 1, 5], [None, None, 2, None], [None, "b", 3, 6], [None, None, 4, 7]]
    path = sheet(tmp_path, rows, ["B2:B3", "D2:D3"])
    assert read(path, ["arm"]) == {"arm": ["a", "a", "b", None]} and "merged-cells" in notices(path)
    assert "merged" in refusal(path, ["y"], Use.OUTCOME)
    assert refusal(sheet(tmp_path, rows, ["C3:D3"]), ["y"]).startswith("row 3: y is merged")


def xls(path, rows, merged):
    book = xlwt.Workbook()
    page = book.add_sheet("data")
    for (row, column), value in np.ndenumerate(rows):
        if not np.isnan(value):
            page.write(row, column, value)
    for area in merged:
        page.merge(*area)
    book.save(path)


def xlsb(path, rows, merged):
    """Only the records of [MS-XLSB] that a sheet of numbers needs."""

    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128]) + bytes([len(body)]) + body

    def text(word):
        return struct.pack("<I", len(word)) + word.encode("utf-16-le")

    page = record(129) + record(148, struct.pack("<4I", 0, len(rows) - 1, 0, rows.shape[1] - 1)) + record(145)
    for row, values in enumerate(rows):
        page += record(0, struct.pack("<I13x", row))
        page += b"".join(record(5, struct.pack("<IId", at, 0, one)) for at, one in enumerate(values) if one == one)
    areas = b"".join(record(176, struct.pack("<4I", *area)) for area in merged)
    page += record(146) + record(177, struct.pack("<I", len(merged))) + areas + record(178) + record(130)
    sheets = record(143) + record(156, struct.pack("<II", 0, 1) + text("rId1") + text("data")) + record(144)
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = '<Relationships><Relationship Id="rId1" Type="{}/{}" Target="{}"/></Relationships>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("_rels/.rels", links.format(kind, "officeDocument", "xl/workbook.bin"))
        archive.writestr("xl/workbook.bin", record(131) + sheets + record(157, bytes(26)) + record(132))
        archive.writestr("xl/_rels/workbook.bin.rels", links.format(kind, "worksheet", "worksheets/sheet1.bin"))
        archive.writestr("xl/worksheets/sheet1.bin", page)


@pytest.mark.parametrize("write", [xls, xlsb])
def test_merged_cells_in_binary_workbooks(tmp_path, write):
    rows = np.array([[np.nan, 2020, 2021], [np.nan, 7, 1], [np.nan, np.nan, 2], [np.nan, 8, 3], [np.nan, np.nan, 4]])
    write(path := tmp_path / "book", rows, [(1, 2, 1, 1)])
    assert np.array_equal(read(path, ["2020"])["2020"], [7, 7, 8, None]) and "merged-cells" in notices(path)
    assert "merged" in refusal(path, ["2020"], Use.OUTCOME)


def test_formulas_with_no_stored_value(tmp_path):
    path = sheet(tmp_path, [["x", "y"], [1, 2], [2, "=A3*2"], [3, 6]])
    assert refusal(path).startswith("row 3: y has a formula with no stored value")
    assert read(path, ["x"]) == {"x": [1, 2, 3]}
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    for stored in (b"0", b"4"):
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in entries.items():
                archive.writestr(name, content.replace(b"<v />", b"<v></v>").replace(b"<v></v>", b"<v>%s</v>" % stored))
        assert "no stored value" in refusal(path) if stored == b"0" else read(path)["y"] == [2, 4, 6]


def test_merged_cells_and_formulas_in_ods(tmp_path):
    def cell(text, attributes=""):
        return f'<table:table-cell office:value-type="string" {attributes}><text:p>{text}</text:p></table:table-cell>'

    rows = [
        cell("arm") + cell("x") + cell("y"),
        cell("a", 'table:number-rows-spanned="2"') + cell(1) + cell(2),
        "<table:covered-table-cell/>" + cell(2) + '<table:table-cell table:formula="of:=1"/>',
        cell("b") + cell(3) + cell(4),
    ]
    names = " ".join(
        f'xmlns:{one}="urn:oasis:names:tc:opendocument:xmlns:{one}:1.0"' for one in ("office", "table", "text")
    )
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        body = f'<office:spreadsheet><table:table table:name="s">{table}</table:table></office:spreadsheet>'
        archive.writestr("content.xml", f"<office:document-content {names}>{body}</office:document-content>")
    assert read(tmp_path / "book.ods", ["arm"]) == {"arm": ["a", "a", "b"]}
    assert "no stored value" in refusal(tmp_path / "book.ods", ["y"])


SAVERS = {
    "jsonl": pl.DataFrame.write_ndjson,
    "arrow": pl.DataFrame.write_ipc,
    "arrows": pl.DataFrame.write_ipc_stream,
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("ending", SAVERS)
def test_every_command_takes_a_folder_of_each_format(tmp_path, write, ending):
    rows, folder = trial(), tmp_path / "rows"
    folder.mkdir()
    for number, half in enumerate(rows.iter_slices(100)):
        SAVERS[ending](half, folder / f"{number}.{ending}")
    assert effect(folder, adjust="C(g),W").estimate == pytest.approx(effect(rows, adjust="C(g),W").estimate)
    fitted = tmp_path / "fitted.yaml"
    causalcli.fit(write("edges:\n- W -> T, Y\n- T -> Y\n", "graph.yaml"), folder, output=fitted)
    pd.testing.assert_frame_equal(
        *(causalcli.counterfactual(fitted, data, do={"T": 1}) for data in (folder, rows)), check_dtype=False
    )
    causalcli.init(data=folder, output=tmp_path / "starter.yaml")
    assert "1, 2, 3 or 4" in (tmp_path / "starter.yaml").read_text()


@pytest.mark.parametrize("size", [1e-170, 1e307])
@pytest.mark.parametrize(
    ("column", "options"),
    [
        ("Y", {"adjust": "W"}),
        ("T", {"adjust": "W"}),
        ("W", {"adjust": "W", "method": "ipw"}),
        ("g", {"adjust": "W", "weights": "g"}),
        ("g", {"adjust": "W", "instrument": "g", "method": "iv"}),
    ],
)
def test_extreme_numbers_are_refused_in_every_role(column, options, size):
    with pytest.raises(causalcli.InputError, match=f"{column}.* too (small|large) to analyse"):
        effect(trial().with_columns(pl.col(column) * size), **options)


def test_extreme_numbers_are_fine_where_they_are_not_calculated_with():
    rows = trial().with_columns(pl.col("g") * 1e-170)
    for term in ("C(g)", "log(g)"):
        assert effect(rows, adjust=term).estimate == pytest.approx(effect(trial(), adjust=term).estimate)


def test_two_exposures_are_chosen_between(write):
    graph = write("dag { a [exposure] b [exposure] y [outcome] b -> a -> y; b -> y }", "graph.txt")
    with pytest.raises(causalcli.InputError, match="second exposure") as caught:
        causalcli.identify(graph)
    assert "--treatment a" in caught.value.fix
    assert causalcli.identify(graph, treatment="b").treatment == "b"


def test_a_missing_category_in_pandas_feather_is_missing(tmp_path):
    cells = ["a", "b", None, "b", "a", None, "a", "b"]
    column = Array.from_arrow(Table.from_arrow(pl.DataFrame({"g": cells}))["g"]).cast(DataType.string())
    column = column.cast(DataType.dictionary(DataType.int8(), DataType.string()))
    path = tmp_path / "data.feather"
    arrow_io.write_ipc(Table.from_arrays([column], names=["g"]), path, compression=None)
    written, codes = path.read_bytes(), bytes([0, 1, 0, 1, 0, 0, 0, 1])
    assert written.count(codes) == 1
    path.write_bytes(written.replace(codes, bytes([0, 1, 255, 1, 0, 255, 0, 1])))  # pandas leaves -1 under a gap
    assert read(path) == {"g": cells}


@pytest.mark.parametrize("right", [True, False])
@pytest.mark.parametrize("edges", [[0, 2, 11], [0.5, 2, np.inf]])
def test_the_bins_of_pandas_cut_are_read_as_from_a_frame(tmp_path, right, edges):
    bins = pd.cut([1, 5, np.nan, 1], edges, right=right)
    ends = pl.Series(
        "g",
        [None if code < 0 else {"left": edges[code], "right": edges[code + 1]} for code in bins.codes],
        pl.Struct(dict.fromkeys(("left", "right"), pl.Float64 if edges[0] else pl.Int64)),
    )
    kind = pl.Extension("pandas.interval", ends.dtype, json.dumps({"closed": bins.categories.closed}))
    ends.ext.to(kind).to_frame().write_ipc(tmp_path / "data")
    assert read(tmp_path / "data") == read(pd.DataFrame({"g": bins}))


def test_a_categorical_stays_one_in_the_names_of_folders(tmp_path):
    rows = trial()
    described = json.dumps({"columns": [{"name": "g", "pandas_type": "categorical"}]})
    for (level,), group in rows.group_by("g"):
        (tmp_path / f"g={level}").mkdir()
        table = Table.from_arrow(group.drop("g"))
        table = table.with_schema(table.schema.with_metadata({"pandas": described}))
        arrow_io.write_parquet(table, tmp_path / f"g={level}" / "0.parquet")
    assert effect(tmp_path, adjust="g,W").estimate == pytest.approx(effect(rows, adjust="C(g),W").estimate)


def test_pandas_row_numbers_are_no_covariate_but_a_measured_index_is(tmp_path):
    rows = pd.DataFrame(trial().sort("Y").to_dict(as_series=False))
    expected, path = effect(rows, adjust="g,W").estimate, tmp_path / "data.dta"
    rows.to_stata(path)
    assert effect(path, adjust_all=True).estimate == pytest.approx(expected)
    assert effect(rows.reset_index(names="Unnamed: 0"), adjust_all=True).estimate == pytest.approx(expected)
    rows.rename(columns={"g": "index"}).to_stata(path, write_index=False)
    assert effect(path, adjust_all=True).estimate == pytest.approx(expected)


def test_a_zipped_table_is_named_as_such(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.csv.zip", "w") as archive:
        archive.writestr("data.csv", "T,Y\n1,2\n")
    assert "is a zip archive of data.csv" in refusal(tmp_path / "data.csv.zip")


def test_a_long_cell_is_read_and_the_limit_of_the_csv_module_is_left_alone(write):
    limit = csv.field_size_limit()
    assert read(write(f'T,note\n1,"{"x" * limit}\nx"\n0,y\n', "data.csv"), ["T"]) == {"T": [1, 0]}
    assert csv.field_size_limit() == limit
