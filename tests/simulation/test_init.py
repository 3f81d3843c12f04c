"""`causal init`."""

import pytest

from causalcli.spec.loading import load_spec


def test_the_default_example_and_never_over_a_file(causal, tmp_path):
    causal("init")
    written = (tmp_path / "causal.yaml").read_text()
    assert "name: confounding" in written and "causal simulate causal.yaml" in written
    assert "already exists" in causal("init", "collider", code=2).stderr
    assert (tmp_path / "causal.yaml").read_text() == written
    assert "name: collider" in causal("init", "collider", "-o", "-").stdout


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["colider"], "'collider'"),
        (["rows.csv"], "--data rows.csv"),
        (["hidden", "--data", "rows.csv"], "not both"),
        (["--data", "none.csv"], "no such file"),
        (["--sheet", "a"], "give --data"),
    ],
)
def test_mistakes_write_nothing(causal, write, tmp_path, arguments, says):
    write("A\n1\n", "rows.csv")
    assert says in causal("init", *arguments, code=2).stderr
    assert not (tmp_path / "causal.yaml").exists()


def test_a_starter_from_any_columns_loads_and_claims_no_edge(causal, write, tmp_path):
    names = ("base: score", "T", "outcome", "#1", "null", "[x]", "broken")
    body = "".join(f'{row / 7},{row % 2},{row},"two\nlines",,{"ab"[row % 2]},#DIV/0!\n' for row in range(30))
    data = write(",".join(names) + "\n" + body, "my rows.csv")
    (tmp_path / "specs").mkdir()
    causal("init", "--data", "my rows.csv", "-o", "specs/a.yaml", "--na", "-99")
    spec, text = load_spec(tmp_path / "specs/a.yaml"), (tmp_path / "specs/a.yaml").read_text()
    assert (spec.graph.nodes, spec.graph.edges, spec.treatment, spec.outcome) == (names, (), "T", "outcome")
    assert spec.data.samefile(data) and spec.analysis["na"].value == ("-99",)
    assert all(words in text for words in ("0 or 1", "whole numbers from 0 to 29", "text: a and b", "cannot be read"))
    assert len(load_spec(write(text.replace("  # - ", "  - "))).graph.edges) == 3


def test_a_file_without_rows_starts_nothing(causal, write, tmp_path):
    assert "no rows" in causal("init", "--data", write("a,b\n", "rows.csv"), code=2).stderr
    assert not (tmp_path / "causal.yaml").exists()


@pytest.mark.parametrize("header", ["t,treatment,y,outcome", "t,Treatment,y,Outcome"])
def test_a_starter_does_not_take_time_for_the_treatment(causal, write, tmp_path, header):
    causal("init", "--data", write(f"{header}\n1,0,5,2\n2,1,6,3\n", "rows.csv"))
    spec = load_spec(tmp_path / "causal.yaml")
    assert [spec.treatment, spec.outcome] == header.split(",")[1::2]
