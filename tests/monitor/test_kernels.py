"""Each fast kernel against a brute-force twin."""

import numpy as np
import pytest

from boilerfault.monitor import selection, statistics, tuning
from boilerfault.monitor.samples import Samples


def gappy(rng, rows, columns, share):
    values = rng.normal(size=(rows, columns)).round(1).astype(np.float32)
    return np.where(rng.random(values.shape) < share, np.float32(np.nan), values)


def slow_median(values, ticks, window, row):
    stride = -(-window // 37)
    parts = window // stride | 1
    ends = [
        end
        for end in range(row + 1)
        if stride == 1 or (end and ticks[end] // stride != ticks[end - 1] // stride)
    ]
    pieces = [values[max(end - stride + 1, 0) : end + 1] for end in ends[-parts:]]
    means = [np.nanmean(piece) for piece in pieces if np.isfinite(piece).any()]
    return np.median(means + [0] * (parts - len(means))) if len(means) > parts // 2 else np.nan


@pytest.mark.parametrize("window", [5, 17, 37, 49, 145])
@pytest.mark.parametrize("share", [0, 0.3, 0.6])
def test_a_trailing_median_counts_a_missing_part_as_no_error(window, share):
    rng = np.random.default_rng([window, int(10 * share)])
    values, ticks, first = (
        gappy(rng, 260, 2, share) + 0.4,
        np.cumsum(rng.choice([1, 1, 1, 3], 260)),
        rng.integers(200),
    )
    expected = [[slow_median(column, ticks, window, row) for column in values.T] for row in range(first, 260)]
    np.testing.assert_allclose(statistics.trailing_medians(values, ticks, window, first), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_lags_and_ages_look_back_over_gaps_no_further_than_they_should(seed):
    rng = np.random.default_rng(seed)
    values, times = gappy(rng, 120, 1, 0.1 * seed)[:, 0].round(), np.cumsum(rng.choice([1, 1, 1, 2, 20], 120))
    cells = Samples.of(times, values[:, None], 1).cells[..., 0]
    for row in np.flatnonzero(np.isfinite(values)):
        past = values[: row + 1][times[: row + 1] >= times[row] - tuning.RECENT_ROWS]
        medians = [
            each for at in range(1, len(past) - 1) if np.isfinite(each := np.median(past[at - 1 : at + 2]))
        ]
        previous = past[-2] if len(past) > 1 and np.isfinite(past[-2]) else values[row]
        other = np.flatnonzero(np.isfinite(values[:row]) & (values[:row] != values[row])).max(initial=-1)
        age = row - other - 1 - np.isfinite(values[other + 1 :]).argmax()
        np.testing.assert_allclose(
            cells[row], [values[row], previous, np.mean(medians or values[row]), age], atol=1e-6
        )


def slow_selection(covariance, target, allowed, least_gain):
    def left(terms):
        shared = covariance[terms, target]
        return covariance[target, target] - shared @ np.linalg.solve(covariance[np.ix_(terms, terms)], shared)

    chosen = []
    while len(chosen) < tuning.MOST_TERMS and (free := [term for term in allowed if term not in chosen]):
        best = min(free, key=lambda term: left([*chosen, term]))
        if left([*chosen, best]) >= (1 - least_gain) * left(chosen):
            break
        chosen.append(best)
    return chosen, left(chosen)


@pytest.mark.parametrize("seed", range(4))
def test_regressions_choose_their_terms_anew_where_a_tag_is_absent(seed):
    rng, tags, least_gain = np.random.default_rng(seed), 6, 0.01 * seed
    rows = (
        rng.normal(size=(300, 5)) @ rng.normal(size=(5, 4 * tags)) + rng.normal(size=(300, 4 * tags))
    ).astype(np.float32)
    covariance, centres = (
        np.cov(rows.T).astype(np.float32),
        rng.normal(size=(2 * tags, 4 * tags)).astype(np.float32),
    )
    sources, absent = np.array([np.ones(tags, bool), np.arange(tags) < 2]), rng.random((8, tags)) < 0.2
    given = covariance, sources, least_gain, selection.select(covariance, sources, least_gain), centres
    *found, reliance = selection.predict(*given, rows[:8], absent, np.arange(2 * tags))
    for row, regression in np.ndindex(8, 2 * tags):
        view, target = divmod(regression, tags)
        usable = [term for term in range(4 * tags) if sources[view, term % tags] and term % tags != target]
        terms, left = slow_selection(covariance.astype(float), target, usable, least_gain)
        if absent[row, np.array(terms, int) % tags].any():
            present = [term for term in usable if not absent[row, term % tags]]
            terms, left = slow_selection(covariance.astype(float), target, present, least_gain)
        among, off = covariance[np.ix_(terms, terms)], (rows[row] - centres[regression])[terms]
        predicted = centres[regression, target] + off @ np.linalg.solve(among, covariance[terms, target])
        leverage = off @ np.linalg.solve(among, off) / max(len(terms), 1)
        np.testing.assert_allclose(
            [each[row, regression] for each in found], [predicted, left, leverage], rtol=1e-3, atol=1e-3
        )
        if row == 7:
            assert set(np.flatnonzero(reliance[regression])) == {term % tags for term in terms}
