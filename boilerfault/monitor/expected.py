"""What each tag should read: a sparse regression on its peers, and another on the unit's inputs alone.

The first sees one tag part from its neighbours. The second sees tags that fail together, as in a leak,
and would excuse each other. Tags that often rest, such as a spare mill's, count among its inputs.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from boilerfault.detection.zscores import complete
from boilerfault.errors import InputError
from boilerfault.monitor import selection, tuning
from boilerfault.monitor.inputs import Inputs
from boilerfault.monitor.samples import Samples
from boilerfault.monitor.settings import Settings
from boilerfault.signals import columns
from boilerfault.signals.habits import Habits

PEERS, INPUTS = VIEWS = (0, 1)
_BOUND = 1e4
"""In spreads. It keeps a historian's 1e30 from overflowing."""


@dataclass(frozen=True)
class Scaling:
    """By tag. `spread` is NaN for one that is constant or absent, which is then not judged."""

    middle: np.ndarray
    spread: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        values = values.astype(float)
        lowest, middle, highest = columns.quantiles(values, 0, 0.5, 1)
        spread = np.sqrt(columns.mean((values - columns.mean(values)) ** 2)) * (highest > lowest)
        spread = np.where(
            (spread > 0) & (np.isfinite(values).sum(axis=0) > 2 * tuning.RECENT_ROWS), spread, np.nan
        )
        if np.isnan(spread).all():
            raise InputError("No tag varies in the normal window. Choose one in which the unit was running.")
        fitted = middle, spread, (lowest - middle) / spread, (highest - middle) / spread
        return cls(*(each.astype(np.float32) for each in fitted))

    def scaled(self, cells: np.ndarray) -> np.ndarray:
        bound = _BOUND * self.spread
        return np.clip(cells - self.middle, -bound, bound) / self.spread

    def terms(self, z: np.ndarray) -> np.ndarray:
        """[row, term] from the scaled reading and its lags. Far from the middle, a curve goes straight on."""
        inside = np.clip(
            z[:, :1], np.maximum(self.low, -tuning.OUTLIER), np.minimum(self.high, tuning.OUTLIER)
        )
        curve = inside * (z[:, :1] - inside / 2)
        return np.concatenate([z, curve], axis=1).reshape(len(z), 4 * z.shape[2])


@dataclass(frozen=True)
class Regressions:
    """The covariance of all terms is kept, so that a regression can be redone without any set of tags."""

    scaling: Scaling
    inputs: Inputs
    sources: np.ndarray
    """[view, tag]: the tags that may predict others."""
    covariance: np.ndarray
    least_gain: float
    usual: selection.Selected
    centres: np.ndarray
    """[regression, term]: the means over the days that set its level, through which it passes."""
    offsets: np.ndarray
    slow_loss: np.ndarray
    """By regression: how many times more a lost predictor costs over days than from row to row."""

    @classmethod
    def fit(
        cls, settings: Settings, habits: Habits, samples: Samples, days: np.ndarray, level: np.ndarray
    ) -> Self:
        """From `samples` that are NaN where they may not be learnt. `days` numbers the day of each.

        `level` is [row, tag]: the readings that may set a tag's level. The last fortnight of them does, but
        against the inputs the last two months, so that a slow drift is not learnt as it goes.
        """
        scaling = Scaling.of(samples.values)
        z = scaling.scaled(samples.cells[:, :3])
        present = ~np.isnan(z[:, 0])
        starts = columns.block_starts(days)
        spells = columns.block_starts((days[-1] - days) // tuning.STEADY_DAYS)
        correlation, unknown = _fill_gaps(z, spells)
        terms = np.nan_to_num(scaling.terms(z), copy=False)
        weights = _typicality(terms[:, : z.shape[2]], spells)
        covariance = _covariance(terms, weights, spells)
        # What was filled in is a blend of other tags, and must not pass for a good predictor of them.
        for kind in range(3):
            own = np.arange(len(unknown))
            for other in range(3):
                covariance[kind * len(own) + own, other * len(own) + own] += unknown

        inputs = Inputs.of(settings, samples.values, habits, correlation, len(starts))
        usable = present.sum(axis=0) >= present.sum(axis=0).max() / 2
        sources = np.array([usable, usable & (inputs.driving | np.isfinite(habits.rests_at))])
        least_gain = min(tuning.TERM_COST / len(terms), 1 / 5)
        usual = selection.select(covariance, sources, least_gain)

        recent = np.hstack(
            [
                _last_days(present & level, starts, count)
                for count in (tuning.FORTNIGHT, tuning.ERROR_DAYS // 2)
            ]
        )
        shares = recent * weights[:, None].astype(float)
        shares /= shares.sum(axis=0) + 1e-9
        # In double precision, so that the order in which BLAS adds leaves no trace in the stored model.
        centres = np.hstack([(shares.T @ kind).astype(np.float32) for kind in np.split(terms, 4, axis=1)])
        fitted = cls(
            scaling,
            inputs,
            sources,
            covariance,
            least_gain,
            usual,
            centres,
            np.zeros(sources.size),
            np.ones(sources.size, np.float32),
        )
        # Alarms go by medians, which differ from means for a tag with a long tail.
        rows = recent.any(axis=1)
        predicted = fitted.predict(terms[rows], np.zeros_like(present[rows]), np.arange(sources.size))[0]
        residuals = np.where(recent, np.tile(z[:, 0], len(VIEWS)), np.nan)[rows] - predicted
        return replace(fitted, offsets=np.nan_to_num(columns.median(residuals)))

    @property
    def variance(self) -> np.ndarray:
        """By regression, what its usual terms leave unexplained in a single row."""
        return self.usual[3]

    def knowing(self, wander: np.ndarray) -> Self:
        """Given each regression's usual error over days, judge what a lost predictor costs over days.

        The covariance is of quicker changes. A regression that loses all of its peers is the one on inputs.
        """
        slow, quick = ((each.reshape(len(VIEWS), -1)) for each in (wander**2, self.variance))
        loss = (slow[INPUTS] / slow[PEERS] - 1) / np.maximum(quick[INPUTS] / quick[PEERS] - 1, 1)
        # What the regression on inputs loses, such as the load itself, is taken to be slow throughout.
        loss = np.append(loss, quick[INPUTS] / slow[INPUTS])
        return replace(self, slow_loss=np.fmax(loss, 1).astype(np.float32))

    def predict(
        self, terms: np.ndarray, absent: np.ndarray, which: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For `which` regressions: the prediction, how much wider its error is than usual, and its tags."""
        given = self.covariance, self.sources, self.least_gain, self.usual, self.centres
        predicted, left, leverage, reliance = selection.predict(*given, terms, absent, which)
        # A regression errs more where its terms are in a state that it has seldom seen.
        rarity = np.clip(leverage, 1, tuning.MOST_WIDENING**2)
        widening = np.sqrt(
            (1 + np.maximum(left / self.variance[which] - 1, 0) * self.slow_loss[which]) * rarity
        )
        return predicted + self.offsets[which].astype(np.float32), widening, reliance


def _fill_gaps(z: np.ndarray, spells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill missing cells from the rest of their rows, so that one tag's gaps cost no other tag its rows.

    Returns the tags' correlation, and the variance that each has lost.
    """
    missing = np.isnan(z[:, 0])
    live = np.flatnonzero(~missing.all(axis=0))
    values, gaps = z[:, 0, live].astype(float), missing[:, live]
    middle = columns.mean(values)
    deviation = np.sqrt(columns.mean((values - middle) ** 2)) + 1e-9
    filled, among_live = complete((values - middle) / deviation)
    correlation, unknown = np.zeros((z.shape[2], z.shape[2])), np.zeros(z.shape[2], np.float32)
    correlation[np.ix_(live, live)] = among_live
    if not gaps.any():
        return correlation, unknown
    precision = np.linalg.inv(filled.T @ filled / len(filled) + tuning.RIDGE * np.eye(len(live)))
    # A tag keeps the distance from the others that it last had.
    offsets = columns.block_means(np.where(gaps, np.nan, filled @ precision / np.diag(precision)), spells)
    offsets = np.nan_to_num(
        np.take_along_axis(offsets, columns.last_where(~np.isnan(offsets)).clip(0), axis=0)
    )
    rows, tags = np.nonzero(gaps)
    guess = filled[rows, tags] + offsets[np.searchsorted(spells, rows, side="right") - 1, tags]
    z[rows, :, live[tags]] = (middle[tags] + deviation[tags] * guess)[:, None]
    unknown[live] = gaps.mean(axis=0) * deviation**2 / np.diag(precision)
    return correlation, unknown


def _typicality(z: np.ndarray, spells: np.ndarray) -> np.ndarray:
    """A weight for each row, which falls quickly once the row is further out than most: an upset."""
    weights = np.ones(len(z), np.float32)
    changes = _changes(z, weights, spells)
    distance = (changes @ np.linalg.inv(_covariance(z, weights, spells)) * changes).sum(axis=1) + np.float32(
        1e-9
    )
    return np.minimum(tuning.OUTLIER * np.median(distance) / distance, 1) ** 2


def _changes(terms: np.ndarray, weights: np.ndarray, spells: np.ndarray) -> np.ndarray:
    """Each term about its mean over a few days, with only a share of its slower moves."""
    members = np.zeros((len(spells), len(terms)), np.float32)
    spell = np.searchsorted(spells, np.arange(len(terms)), side="right") - 1
    members[spell, np.arange(len(terms))] = weights
    means, overall = members @ terms / members.sum(axis=1, keepdims=True), weights @ terms / weights.sum()
    return terms - (means + np.float32(tuning.SLOW_SHARE**0.5) * (overall - means))[spell]


def _covariance(terms: np.ndarray, weights: np.ndarray, spells: np.ndarray) -> np.ndarray:
    changes = _changes(terms, weights, spells)
    changes *= np.sqrt(weights / weights.sum())[:, None]
    covariance = changes.T @ changes
    covariance[np.diag_indices_from(covariance)] += tuning.RIDGE
    return covariance


def _last_days(usable: np.ndarray, starts: np.ndarray, count: int) -> np.ndarray:
    """The usable cells in each tag's last days that have any."""
    days_left = np.cumsum(np.logical_or.reduceat(usable, starts)[::-1], axis=0)[::-1]
    return usable & np.repeat(days_left <= count, np.diff(starts, append=len(usable)), axis=0)
