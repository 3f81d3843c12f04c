"""What each side found, as named figures, and the rules for saying that two sides agree."""

import hashlib
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

Answer = dict[str, Any]
Agreement = Callable[[Answer, Answer], tuple[bool, str]]  # (ours, theirs) to a verdict and its grounds


def of_value(value: Any) -> Answer:
    """Of what a `causalcli` function returns."""
    if isinstance(value, Path):
        return of_file(value)
    if hasattr(value, "command"):
        return of_result(value.to_dict())
    return _of_columns({name: value[name].to_numpy() for name in value.select_dtypes("number")})


def of_file(path: Path) -> Answer:
    if path.suffix != ".csv":
        return {"text": _digest(path.read_text())}
    import polars as pl

    return _of_columns({one.name: one.to_numpy() for one in pl.read_csv(path) if one.dtype.is_numeric()})


def of_result(result: Answer) -> Answer:
    """Of a command's JSON."""
    match result["command"]:
        case "identify":
            return {"adjustable": result["adjust"] is not None}
        case "graph":
            return {"edges": _digest(json.dumps(result["edges"]))}
        case "truth":
            return {"estimate": result["ate"]["value"]}
        case "study":
            return {name: result["cells"][0][name] for name in ("bias", "rmse", "coverage")}
        case "fit":
            return {
                f"{name} {one['name']}": value
                for one in result["variables"]
                for name, value in one["simulated"].items()
            }
    answer = {name: result["estimates"][0][name] for name in ("estimate", "se")}
    answer |= {check["name"]: check["mean"] for check in result.get("checks", ()) if "mean" in check}
    if result.get("bounds"):
        answer |= {"robustness": result["robustness_value"], "bound": result["bounds"][-1]["estimate"]}
    return answer


def _of_columns(columns: dict[str, Any]) -> Answer:
    means = {f"mean {name}": float(values.mean()) for name, values in columns.items()}
    return means | {f"sd {name}": float(values.std(ddof=1)) for name, values in columns.items()}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def within(tolerance: float, *names: str) -> Agreement:
    """Every figure that the other side gives, or only those named, differs by no more than `tolerance`."""

    def agree(ours: Answer, theirs: Answer) -> tuple[bool, str]:
        if not (compared := names or tuple(theirs)):
            return False, "nothing to compare"
        for name in compared:
            mine, other = ours[name], theirs[name]
            if mine != other and (isinstance(mine, str | bool) or not abs(mine - other) <= tolerance):
                return False, f"{name} is {mine}, against {other}"
        return True, f"to {tolerance:.1g}".replace("e-0", "e-") if tolerance else "exactly"

    return agree


def within_chance(draws: int, spread: float) -> Agreement:
    """Means of independent draws with at most this spread differ by no more than 4 standard errors."""
    return within(4 * spread * math.sqrt(2 / draws))


def equally_accurate(truth: float) -> Agreement:
    """Our error is within one standard error of theirs or smaller, and our standard error at most 10% larger."""

    def agree(ours: Answer, theirs: Answer) -> tuple[bool, str]:
        mine, other = ours["estimate"] - truth, theirs["estimate"] - truth
        good = abs(mine) <= abs(other) + theirs["se"] and ours["se"] <= 1.1 * theirs["se"]
        return good, f"error {mine:+.4f} (se {ours['se']:.4f}) against {other:+.4f} (se {theirs['se']:.4f})"

    return agree


def same_study(runs: int, rows: int) -> Agreement:
    """Bias, RMSE and coverage agree to 4 Monte Carlo errors; one estimate's spread is 2.2 / sqrt(rows)."""

    def agree(ours: Answer, theirs: Answer) -> tuple[bool, str]:
        limits = {"bias": 2.2 / rows**0.5, "rmse": 2.2 / rows**0.5, "coverage": 0.22}
        verdicts = (within_chance(runs, spread)(ours, {name: theirs[name]}) for name, spread in limits.items())
        return next((verdict for verdict in verdicts if not verdict[0]), (True, "to 4 Monte Carlo errors"))

    return agree
