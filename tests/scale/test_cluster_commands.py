"""`study` and `simulate` give the same results on a cluster as on this machine."""

import os
import signal

import polars as pl
import pytest
from dask_cluster import cluster as cluster

import causalcli
from causalcli.studies.scoring import laboratory

SPEC = """
params: {effect: 0.3}
variables:
  g: group(7)
  region: categorical(north=1, south=2)
  W: normal(0, 1, per=g)
  T: bernoulli(sigmoid(W))
  Y: W + effect*T + normal(0, 1)
missing:
  Y: 0.1
"""


def test_a_study_equals_the_local_one(causal, write, cluster):
    arguments = ["study", write(SPEC), "-n", "140,700", "--runs", 40, "--method", "ols,ipw", "--format", "json"]
    assert causal(*arguments, "--scheduler", cluster.scheduler_address).json == causal(*arguments).json


def test_the_gate_and_the_search_for_power_run_on_a_cluster(write, cluster):
    options = {"runs": 6, "power": 0.8, "refute": True, "check": "placebo", "set": {"effect": 1}}
    remote = causalcli.study(write(SPEC), 140, scheduler=cluster.scheduler_address, **options)
    assert remote.to_dict() == causalcli.study(write(SPEC), 140, **options).to_dict()


def test_a_study_survives_a_lost_worker(write, cluster, monkeypatch, tmp_path):
    local, died = causalcli.study(write(SPEC), runs=500).to_dict(), tmp_path / "died"

    def run_or_die(piece):
        trial, runs = piece
        if 200 in runs and not died.exists():
            died.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return trial.run(runs)

    monkeypatch.setattr(laboratory, "_run", run_or_die)
    assert causalcli.study(write(SPEC), runs=500, scheduler=cluster.scheduler_address).to_dict() == local
    assert died.exists()


@pytest.mark.parametrize("select", ["", "select: T + Y > 0\n"])
def test_parts_hold_the_rows_of_one_file(causal, write, cluster, tmp_path, select):
    arguments = ["simulate", write(SPEC + select), "-n", 600_001, "--seed", 3, "--potential-outcomes", "-o"]
    causal(*arguments, "one.parquet")
    causal(*arguments, "local/")
    causal(*arguments, "remote/", "--scheduler", cluster.scheduler_address)
    for folder in "local", "remote":
        parts = sorted((tmp_path / folder).iterdir())
        assert len(parts) > 1
        assert pl.concat(map(pl.read_parquet, parts)).equals(pl.read_parquet(tmp_path / "one.parquet"))
    estimates = [causal("estimate", data, "--format", "json").json["estimates"] for data in ("remote", "one.parquet")]
    assert estimates[0] == estimates[1]


def test_a_folder_of_parts_is_replaced_whole_or_not_at_all(causal, write, cluster, tmp_path):
    causal("simulate", write(SPEC), "-n", 600_000, "-o", "rows/")
    before = {part.name: part.read_bytes() for part in (tmp_path / "rows").iterdir()}
    late_fault = write("variables:\n  g: group(1)\n  Y: log(550000 - g)\n")
    failed = causal(
        "simulate", late_fault, "-n", 600_000, "-o", "rows", "--scheduler", cluster.scheduler_address, code=2
    )
    assert "Y is not a finite number" in failed.stderr
    assert {part.name: part.read_bytes() for part in (tmp_path / "rows").iterdir()} == before
    causal("simulate", write(SPEC), "-n", 5, "-o", "rows")
    assert [len(pl.read_parquet(part)) for part in (tmp_path / "rows").iterdir()] == [5]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rows", "spec.yaml"]


def test_other_files_are_never_replaced(causal, write, tmp_path):
    (tmp_path / "mine").mkdir()
    notes = write("keep", "mine/notes.txt")
    assert "holds notes.txt" in causal("simulate", write(SPEC), "-o", "mine/", code=2).stderr
    assert "cannot write" in causal("simulate", write(SPEC), "-o", "mine/notes.txt/", code=2).stderr
    assert "working folder" in causal("simulate", write(SPEC), "-o", ".", code=2).stderr
    assert notes.read_text() == "keep"


def test_a_selection_that_keeps_nothing_is_refused(causal, write, tmp_path):
    assert "almost nothing" in causal("simulate", write(SPEC + "select: Y > 99\n"), "-o", "rows/", code=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["spec.yaml"]


def test_a_scheduler_needs_a_folder(causal, write, cluster):
    failed = causal("simulate", write(SPEC), "-o", "rows.csv", "--scheduler", cluster.scheduler_address, code=2)
    assert "-o rows/" in failed.stderr
