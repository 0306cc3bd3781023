"""Statistics of each column of an array that has gaps. numpy's own are many times slower."""

import numpy as np


def quantiles(values: np.ndarray, *shares: float) -> np.ndarray:
    """[share, ...] along the first axis, as values that occur. NaN for a column that has none."""
    if not len(values):
        return np.full((len(shares), *values.shape[1:]), np.nan)
    ordered = np.array(values, order="F")
    ordered.sort(axis=0)
    top = (len(values) - np.isnan(values).sum(axis=0) - 1).clip(0)
    return np.take_along_axis(ordered, np.rint(np.multiply.outer(shares, top)).astype(int), axis=0)


def median(values: np.ndarray) -> np.ndarray:
    return quantiles(values, 0.5)[0]


def mean(values: np.ndarray) -> np.ndarray:
    return block_means(values, np.zeros(1, int))[0] if len(values) else median(values)


def block_means(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The mean of each block of rows, given the blocks' first rows."""
    present = ~np.isnan(values)
    counts = np.add.reduceat(present, starts, dtype=np.float32)
    return np.add.reduceat(np.where(present, values, 0), starts) / np.where(counts > 0, counts, np.nan)


def block_starts(labels: np.ndarray) -> np.ndarray:
    """The first row of each run of equal labels."""
    return np.flatnonzero(np.diff(labels, prepend=labels[:1] - 1))


def last_where(happened: np.ndarray) -> np.ndarray:
    """For each cell, the latest row up to its own in which `happened` holds in its column; else -1."""
    rows = np.arange(len(happened), dtype=np.int32).reshape(-1, *[1] * (happened.ndim - 1))
    return np.maximum.accumulate(np.where(happened, rows, -1), axis=0)
