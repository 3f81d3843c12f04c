"""Inference when one cluster alone is treated. No clustered error is valid then, but a permutation test is."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from causalcli.data.sample import Sample
from causalcli.errors import NotEstimableError
from causalcli.expressions.values import Floats, Integers, Mask
from causalcli.inference.permutation import MAX_PLACEBOS, rank_among
from causalcli.models.linear import Regression, nested_in_clusters
from causalcli.numerics.chunks import CHUNK_ROWS
from causalcli.numerics.groups import Grouping, grouped, is_constant_within
from causalcli.numerics.least_squares import REDUNDANT, factored, gram
from causalcli.parallel import ordered_map
from causalcli.progress import tracked

_BATCH_CELLS = 2**18


def lone_cluster(received: Floats, codes: Integers) -> Mask | None:
    """The rows of the only cluster whose treatment ever differs from everyone else's, if there is one."""
    for usual in (received[0], received[np.argmax(codes != codes[0])]):
        unusual = codes[received != usual]
        if len(unusual) and (unusual == unusual[0]).all():
            return np.asarray(codes == unusual[0])
    return None


def as_changes(sample: Sample) -> Sample | None:
    """The same model, if the treatment varies in one cluster alone and fixed effects absorb its level in the others.

    Those others then all have one treatment: a unit that is always treated tells no more than one that never is.
    """
    assert sample.clusters is not None
    clusters = sample.clusters.codes

    def varying(factor: Grouping, rows: slice) -> Integers:
        one_each = np.empty(factor.count)
        one_each[factor.codes[rows]] = sample.received[rows]
        return np.unique(clusters[rows][one_each[factor.codes[rows]] != sample.received[rows]])

    for factor in sample.fixed_effects:
        # A glance at the first rows nearly always finds two.
        if len(varying(factor, slice(CHUNK_ROWS))) > 1 or not nested_in_clusters(factor, sample):
            continue
        if len(found := varying(factor, slice(None))) == 1:
            own = clusters == found[0]
            return replace(sample, received=np.where(own, sample.received, sample.received[own].min()))
    return None


def permutation_p_value(sample: Sample, lone: Mask, seed: int) -> tuple[float, int]:
    """How often the least-squares effect is as large when another cluster is given the lone one's treatment.

    Returns the p-value and the number of clusters that it is over.
    """
    assert sample.clusters is not None
    codes, usual, pattern = sample.clusters.codes, sample.received[~lone][0], sample.received[lone]
    rng = np.random.default_rng(seed)
    would_receive = _pattern_for_all(sample, lone, usual, rng)
    if np.ptp(pattern) > 0 and not any(np.array_equal(one.codes, codes) for one in sample.fixed_effects):
        sample = replace(sample, fixed_effects=(sample.clusters, *sample.fixed_effects))

    others = rng.permutation(np.unique(codes[~lone]))[:MAX_PLACEBOS]
    size = _effect_sizes(sample)
    batches = np.array_split(others, 1 + min(len(others) * len(sample) // _BATCH_CELLS, len(others) - 1))
    placebos = ordered_map(lambda batch: size(np.where(codes == batch[:, None], would_receive, usual)), batches)
    sizes = np.concatenate(list(tracked(placebos, "permutation test", len(batches))))
    valid = sizes[~np.isnan(sizes)]
    count = 1 + len(valid)
    return rank_among(size(sample.received[None])[0], valid) / count, count


def _effect_sizes(sample: Sample) -> Callable[[Floats], Floats]:
    """From (m, n) treatments to the size of each one's least-squares effect, or NaN if it has none."""

    def refitted(received: Floats) -> float:
        try:
            return float(np.abs(Regression(replace(sample, received=received)).fit().estimates).max())
        except NotEstimableError:
            return np.nan

    if not sample.is_plain or sample.treatment.kind == "many-level":
        return lambda treatments: np.array(list(map(refitted, treatments)))
    regression, weights = Regression(sample), sample.row_weights
    stacked = regression.part()[1]
    covariates = factored(gram(stacked[:-2], weights)).root @ stacked[:-2]  # orthonormal

    def partialled(treatments: Floats) -> Floats:
        """One coefficient needs no refit (Frisch, Waugh and Lovell)."""
        left = treatments - treatments.mean(axis=1, keepdims=True)
        before = left**2 @ weights
        if regression.absorber:
            regression.absorber.remove(left)
        left -= (left * weights) @ covariates.T @ covariates
        squares = left**2 @ weights
        slopes: Floats = left @ (weights * stacked[-1]) / np.where(squares > REDUNDANT * before, squares, np.nan)
        return np.abs(slopes)

    return partialled


def _pattern_for_all(sample: Sample, lone: Mask, usual: float, rng: np.random.Generator) -> Floats:
    """(n,) each row's treatment if its cluster were the treated one: the same periods, or else the same share."""
    pattern = sample.received[lone]
    for periods in _possible_periods(sample):
        if np.isin(periods, periods[lone]).mean() > 0.5 and is_constant_within(pattern, periods[lone]):
            by_period = np.full(periods.max() + 1, usual)
            by_period[periods[lone]] = pattern
            return by_period[periods]
    return rng.choice(np.sort(pattern), len(sample))


def _possible_periods(sample: Sample) -> Iterator[Integers]:
    yield np.zeros(len(sample), dtype=np.int64)
    yield from (factor.codes for factor in sample.absorbed)
    for term in dict.fromkeys(sample.covariates.terms):
        columns = sample.covariates.of_terms([term]).values
        yield grouped(columns[0] if len(columns) == 1 else (columns > 0).T @ np.arange(1.0, len(columns) + 1)).codes
