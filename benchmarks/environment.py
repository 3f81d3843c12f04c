"""Where the programs under test live, and the conditions that they all run in."""

import os
import platform
import shutil
import subprocess
import sys
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
ROOT, PEERS, WORK = HERE.parent, HERE / "peers", HERE / ".work"
SCRATCH = WORK / f"scratch-{os.getpid()}"  # emptied after each case

_PEER_HOME, _REQUIREMENTS = ROOT / ".venv-peers", PEERS / "requirements.txt"
_HANDICAPS = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_OUR_LIBRARIES = ("causalcli", "numpy", "scipy", "pandas", "polars", "statsmodels", "lightgbm")


def fair_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _HANDICAPS}


@cache
def peer_python() -> Path:
    """The Python that has the peers. It is set up on first use, and again when the pins change."""
    python, installed = _PEER_HOME / "bin" / "python", _PEER_HOME / _REQUIREMENTS.name
    if not installed.exists() or installed.read_bytes() != _REQUIREMENTS.read_bytes():
        print(f"installing the peers in {_PEER_HOME.name}", file=sys.stderr)
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", _PEER_HOME], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", _REQUIREMENTS], check=True, stdout=sys.stderr)
        shutil.copyfile(_REQUIREMENTS, installed)
    return python


@cache
def r_packages() -> dict[str, str]:
    """The versions of the R peers that are installed."""
    if not shutil.which("Rscript"):
        return {}
    script = """for (name in c("data.table", "fixest", "dagitty", "survival", "grf"))
        if (nzchar(system.file(package = name))) cat(name, format(packageVersion(name)), "\\n")"""
    lines = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True).stdout.splitlines()
    return dict(line.split() for line in lines)


def description() -> str:
    """The machine and the versions, as a Markdown list."""
    site = next(peer_python().parent.parent.glob("lib/python*/site-packages"))
    pinned = {line.partition("==")[0].lower() for line in _REQUIREMENTS.read_text().split()}
    peers = {one.name: one.version for one in distributions(path=[str(site)]) if one.name.lower() in pinned}
    memory = psutil.virtual_memory().total / 1e9
    return (
        f"- Machine: {_processor()}, {os.cpu_count()} cores, {memory:.0f} GB, {platform.system()}; "
        f"load {os.getloadavg()[0]:.1f} at the start\n"
        f"- Python {platform.python_version()}: {_listed({name: version(name) for name in _OUR_LIBRARIES})}\n"
        f"- Python peers: {_listed(dict(sorted(peers.items(), key=lambda item: item[0].lower())))}\n"
        f"- R peers: {_listed(r_packages()) or 'absent'}"
    )


def _listed(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {number}" for name, number in versions.items())


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
