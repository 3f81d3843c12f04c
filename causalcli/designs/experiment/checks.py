"""Did the randomisation work? The arms should have their planned sizes, and be alike in what came before."""

from collections.abc import Iterator

import numpy as np

from causalcli.analysis.prepared import Prepared
from causalcli.data.sample import Columns, one_term
from causalcli.designs.experiment import BALANCE, SAMPLE_RATIO
from causalcli.designs.experiment.assignment import assigned_factor, assignment_of, chi_squared_p
from causalcli.designs.experiment.notices import MISMATCH
from causalcli.expressions.values import Floats, Integers
from causalcli.gate.context import Context, PendingTest
from causalcli.gate.thresholds import FEWEST_EXPECTED
from causalcli.numerics.groups import Groups, grouped
from causalcli.numerics.least_squares import factored, gram
from causalcli.results.refute import Check
from causalcli.words import number, sentence

_MOST_LEVELS = 50  # of a large category: the commonest are tested


def sample_ratio(context: Context) -> Iterator[Check | PendingTest]:
    found = context.prepared.once(assignment_of)
    sizes = sentence(found.in_words)
    yield PendingTest(Check(SAMPLE_RATIO, "fail", f"{sizes} {MISMATCH}", found.p_value), sizes, large=True)


def balance(context: Context) -> Iterator[Check | PendingTest]:
    """Hansen and Bowers's (2008) joint test, on ranks so that a few large values cannot raise a false alarm."""
    every = (findings.prepared for findings in context.by_outcome)
    prepared = max(every, key=lambda one: (len(one.question.roles.adjust), one.data.rows))
    if not prepared.question.roles.adjust:
        yield Check(BALANCE, "skipped", "Needs --adjust.")
        return
    columns, arms = _by_unit(prepared)
    sizes, names, ranks = np.bincount(arms), [], []
    for name, column in zip(columns.names, columns.values, strict=True):
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        if (len(arms) - counts.max()) * sizes.min() / len(arms) >= FEWEST_EXPECTED:
            centred = (np.cumsum(counts) - counts / 2)[codes] - len(arms) / 2
            names.append(name)
            ranks.append(centred / centred.std(ddof=1))
    if not ranks:
        message = "The arms are too small, or the covariates vary too little, to compare them."
        yield Check(BALANCE, "warn", message, ran=False)
        return
    means = np.array([np.bincount(arms, column) / sizes for column in ranks])  # (columns, arms)
    spread = factored(gram(np.array(ranks)) / (len(arms) - 1))
    squares = float(spread.leverage(means) @ sizes)
    p_value = chi_squared_p(prepared.question, squares, spread.rank * (len(sizes) - 1), prepared.data.rows)
    gaps, worst = np.ptp(means, axis=1), int((means**2 @ sizes).argmax())
    finding = f"The arms differ most in {names[worst]}, by {number(float(gaps[worst]), 2)} standard deviations."
    meaning = "That is more than chance: the assignment is faulty, rows were lost, or the covariate came after it."
    check = Check(BALANCE, "fail", f"{finding} {meaning}", p_value)
    yield PendingTest(check, f"{finding} That is no clear sign of a fault.", bool(gaps[worst] > context.gate.tolerance))


def _by_unit(prepared: Prepared) -> tuple[Columns, Integers]:
    """The covariates and the arm of each unit that was assigned. A cluster has its means, and its size."""
    sample, values = prepared.sample, prepared.rows.whole().values[assigned_factor(prepared.question.roles)]
    arms, columns = (values if isinstance(values, Groups) else grouped(values)).codes, sample.covariates
    if sample.category is not None:
        commonest = np.argsort(-np.bincount(sample.category.codes), kind="stable")[:_MOST_LEVELS]
        columns += one_term(sample.category.label, (sample.category.codes == commonest[:, None]).astype(float))
    cluster = prepared.question.roles.cluster  # of two, the first is the one that was assigned
    if cluster is None or not prepared.once(assignment_of).by_cluster:
        return columns, arms
    count, codes = int(arms.max()) + 1, prepared.encoding.grouping(cluster, prepared.rows.whole()).codes
    keys, first, units = np.unique(codes * count + arms, return_index=True, return_inverse=True)
    sizes: Floats = np.bincount(units).astype(float)
    # About each cluster's first value, so that rounding cannot break the ties among clusters that are alike.
    means = np.array([one[first] + np.bincount(units, one - one[first][units]) / sizes for one in columns.values])
    own = Columns(means, columns.names, columns.terms)
    return own + one_term(f"the rows of each {cluster.label}", sizes[None]), keys % count
