"""P-values that allow for asking several questions at once."""

from collections.abc import Sequence


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's (1979) step-down adjustment, valid under any dependence. A test that has no p-value still counts."""
    ranked = sorted((p_value, index) for index, p_value in enumerate(p_values) if p_value is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p_value, index) in enumerate(ranked):
        largest = adjusted[index] = max(largest, min(p_value * (len(p_values) - rank), 1.0))
    return adjusted


def bonferroni(p_value: float, tests: int) -> float:
    return min(p_value * tests, 1.0)
