"""What the tests share: running the command in this process, and quick, seeded property tests."""

import io
import json
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from causalcli.cli.app import run

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


@pytest.fixture
def causal(tmp_path, monkeypatch, capfd):
    """`causal("estimate", ..., code=0, stdin="")` runs in `tmp_path`, and requires that exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAUSAL_DEBUG", "1")
    monkeypatch.setenv("COLUMNS", "80")

    def call(*arguments, code=0, stdin=""):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"))
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            run([str(argument) for argument in arguments])
        finished = Finished(stop.value.code, *capfd.readouterr())
        assert finished.code == code, finished.stdout + finished.stderr
        return finished

    return call


@pytest.fixture
def write(tmp_path):
    """`write(text, name)` makes a file in `tmp_path`, and returns its path."""

    def call(content, name="spec.yaml"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return call
