"""Forward selection of a few regression terms from a covariance matrix, and residuals from them.

Term `kind * tags + tag` belongs to `tag`. Regression `view * tags + tag` predicts it from `sources[view]`.
"""

import numpy as np

from boilerfault.compiled import kernel, subkernel
from boilerfault.monitor import tuning

Selected = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""By regression: its terms, padded with -1; their weights and inverse Cholesky factor; the variance left."""


def select(covariance: np.ndarray, sources: np.ndarray, least_gain: float) -> Selected:
    selected = _room(sources.size, tuning.MOST_TERMS)
    _select_each(
        covariance, sources, least_gain, *selected, np.empty((tuning.MOST_TERMS + 2, len(covariance)))
    )
    return selected


def predict(
    covariance: np.ndarray, sources: np.ndarray, least_gain: float, usual: Selected,
    centres: np.ndarray, rows: np.ndarray, absent: np.ndarray, which: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """Run `which` regressions on `rows` of terms. One whose tag is `absent` from a row chooses anew there.

    Returns, each [row, regression], the prediction, the variance that it leaves, and the leverage of its
    terms (1 on average); and [regression, tag], the weight that each tag had in the last row.
    """
    out = np.zeros((len(which), 3, len(rows)), np.float32)
    reliance = np.zeros((len(which), sources.shape[1]), np.float32)
    # Rows that lack the same tags are run together.
    edges = np.flatnonzero(np.append((absent != np.roll(absent, 1, axis=0)).any(axis=1), True))
    most = usual[0].shape[1]
    space = (
        np.zeros(sources.shape[1], bool),
        np.empty((most + 2, len(covariance))),
        np.empty(len(rows), np.float32),
    )
    given = (
        covariance,
        sources,
        least_gain,
        *usual,
        centres,
        np.ascontiguousarray(rows.T),
        absent,
        np.union1d(0, edges),
        which,
    )
    _predict(*given, out, reliance, *_room(1, most)[:3], *space)
    return out[:, 0].T, out[:, 1].T, out[:, 2].T, reliance


def _room(count: int, most: int) -> Selected:
    terms, weights = np.zeros((count, most), np.int64), np.zeros((count, most), np.float32)
    return terms, weights, np.zeros((count, most, most), np.float32), np.zeros(count, np.float32)


@subkernel
def _select(
    covariance: np.ndarray, target: int, least_gain: float, terms: np.ndarray, weights: np.ndarray,
    inverse: np.ndarray, allowed: np.ndarray, factor: np.ndarray,
) -> float:  # fmt: skip
    """Add the term of an `allowed` tag that explains most of what is left, while that is worth it.

    `factor` is a Cholesky factor that grows by a row a term, and `inverse` inverts it on the chosen terms.
    """
    count, most, tags = len(covariance), len(terms), len(allowed)
    shared, own = factor[most], factor[most + 1]
    for term in range(count):
        shared[term], own[term] = covariance[target, term], covariance[term, term]
    for k in range(most):
        terms[k], weights[k] = -1, 0.0
    for k in range(most):
        best, gain = -1, least_gain * shared[target]
        for first in range(0, count, tags):
            for tag in range(tags):
                term = first + tag
                if (
                    shared[term] ** 2 > gain * own[term]
                    and allowed[tag]
                    and tag != target
                    and own[term] > 1e-9
                ):
                    best, gain = term, shared[term] ** 2 / own[term]
        if best < 0:
            break
        terms[k] = best
        for i in range(most):
            inverse[k, i] = 1.0 * (i == k)
        for term in range(count):
            factor[k, term] = covariance[best, term]
        for before in range(k):
            overlap = factor[before, best]
            for term in range(count):
                factor[k, term] -= overlap * factor[before, term]
            for i in range(before + 1):
                inverse[k, i] -= overlap * inverse[before, i]
        shrink = 1 / np.sqrt(own[best])
        share = shared[best] * shrink
        for term in range(count):
            factor[k, term] *= shrink
            shared[term] -= share * factor[k, term]
            own[term] -= factor[k, term] ** 2
        for i in range(k + 1):
            inverse[k, i] *= shrink
            weights[i] += share * inverse[k, i]
    return shared[target]


@kernel
def _select_each(
    covariance: np.ndarray, sources: np.ndarray, least_gain: float,
    terms: np.ndarray, weights: np.ndarray, inverse: np.ndarray, left: np.ndarray, factor: np.ndarray,
) -> None:  # fmt: skip
    for k in range(len(terms)):
        view, target = divmod(k, sources.shape[1])
        left[k] = _select(
            covariance, target, least_gain, terms[k], weights[k], inverse[k], sources[view], factor
        )


@subkernel
def _add(total: np.ndarray, weight: float, values: np.ndarray, centre: float) -> None:
    for row in range(len(total)):
        total[row] += weight * (values[row] - centre)


@subkernel
def _apply(
    terms: np.ndarray, weights: np.ndarray, inverse: np.ndarray, left: float, target: int, centre: np.ndarray,
    columns: np.ndarray, first: int, end: int, out: np.ndarray, spare: np.ndarray,
) -> None:  # fmt: skip
    """One regression's prediction, variance and leverage, into the rows of `out` from `first` to `end`."""
    size = 0
    while size < len(terms) and terms[size] >= 0:
        size += 1
    predicted, leverage, part = out[0, first:end], out[2, first:end], spare[first:end]
    for row in range(first, end):
        out[0, row], out[1, row], out[2, row] = centre[target], left, 0
    for i in range(size):
        _add(predicted, weights[i], columns[terms[i], first:end], centre[terms[i]])
        for row in range(len(part)):
            part[row] = 0
        for j in range(i + 1):
            _add(part, inverse[i, j], columns[terms[j], first:end], centre[terms[j]])
        for row in range(len(part)):
            leverage[row] += part[row] ** 2 / np.float32(size)


@kernel
def _predict(
    covariance: np.ndarray, sources: np.ndarray, least_gain: float,
    usual_terms: np.ndarray, usual_weights: np.ndarray, usual_inverse: np.ndarray, usual_left: np.ndarray,
    centres: np.ndarray, columns: np.ndarray, absent: np.ndarray, edges: np.ndarray, which: np.ndarray,
    out: np.ndarray, reliance: np.ndarray,
    other_terms: np.ndarray, other_weights: np.ndarray, other_inverse: np.ndarray,
    allowed: np.ndarray, factor: np.ndarray, spare: np.ndarray,
) -> None:  # fmt: skip
    """The usual regression runs over all rows. A stand-in then takes over wherever it lacked a tag."""
    tags, rows = len(allowed), columns.shape[1]
    for place, k in enumerate(which):
        view, target = divmod(k, tags)
        terms, weights, inverse = usual_terms[k], usual_weights[k], usual_inverse[k]
        _apply(
            terms, weights, inverse, usual_left[k], target, centres[k], columns, 0, rows, out[place], spare
        )
        for run in range(len(edges) - 1):
            first, end = edges[run], edges[run + 1]
            terms, weights, inverse = usual_terms[k], usual_weights[k], usual_inverse[k]
            if not _lacks(terms, absent[first]):
                continue
            terms, weights, inverse = other_terms[0], other_weights[0], other_inverse[0]
            for tag in range(tags):
                allowed[tag] = sources[view, tag] and not absent[first, tag]
            left = _select(covariance, target, least_gain, terms, weights, inverse, allowed, factor)
            _apply(terms, weights, inverse, left, target, centres[k], columns, first, end, out[place], spare)
        for i in range(len(terms)):
            if terms[i] >= 0:
                reliance[place, terms[i] % tags] += abs(weights[i])


@subkernel
def _lacks(terms: np.ndarray, absent: np.ndarray) -> bool:
    lacks = False
    for term in terms:
        lacks |= term >= 0 and absent[term % len(absent)]
    return lacks
