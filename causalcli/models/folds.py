"""A sample's folds for cross-fitting."""

import numpy as np

from causalcli.data.sample import Sample
from causalcli.expressions.values import Integers, Mask
from causalcli.numerics.cross_fitting import Folds

_MOST = 0.4  # of the rows; two equal clusters have one dummy, which marks half


def folds_of(sample: Sample, seed: int) -> Folds:
    """Of whole clusters, spread evenly over the arms.

    Clusters are split if the terms give them constants of their own: a fold could not learn those of a cluster that it
    never saw, and would not adjust for them. The constants then take up what the rows of a cluster share.
    """
    contents = [sample.row_weights, *sample.covariates.values, sample.received, sample.outcome]
    if sample.category is not None:
        contents.insert(0, sample.category.codes.astype(float))
    clusters = sample.clusters.codes if sample.clusters else None
    if clusters is not None and _within_one_cluster(sample, clusters).mean() > _MOST:
        clusters = None
    return Folds(contents, seed, clusters, sample.received if sample.treatment.arms else None)


def _within_one_cluster(sample: Sample, clusters: Integers) -> Mask:
    """(n,) the rows at a level of an adjustment term that no other cluster has."""
    confined = np.zeros(len(sample), dtype=bool)
    for column in sample.covariates.values:
        marked = column == column.max()
        if (marked | (column == column.min())).all() and np.ptp(clusters[marked]) == 0:
            confined |= marked
    if sample.category is not None:
        codes, one_each = sample.category.codes, np.empty(sample.category.count, dtype=np.int64)
        one_each[codes] = clusters
        confined |= (np.bincount(codes, one_each[codes] != clusters) == 0)[codes]
    return confined
