"""What each tag should read, its alarm band and its predictors, from the same residuals as its score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from boilerfault.monitor.episodes import Episode, blames_of, cells, set_aside
from boilerfault.monitor.expected import INPUTS, VIEWS
from boilerfault.monitor.model import Model
from boilerfault.monitor.reading import Reading
from boilerfault.monitor.statistics import OFFSET


@dataclass(frozen=True)
class Expectation:
    """[row, tag], in the tags' own units. A reading that stays further than `band` from expected alarms."""

    expected: np.ndarray
    band: np.ndarray
    sigma: np.ndarray
    """The usual distance of one reading from expected."""
    predictors: list[list[str]]
    """By tag, as of the last row; the weightiest first."""

    @classmethod
    def of(cls, model: Model, reading: Reading, episodes: Sequence[Episode]) -> Self:
        """Blamed tags predict nothing, and each is shown by the regression that gave it away."""
        times, tags, scaling = reading.times, model.tags, model.regressions.scaling
        residuals = reading.residuals(*set_aside(times, tags, model.settings.step, episodes))
        by_inputs = cells(
            times,
            tags,
            ((each.tag, each.onset, each.until) for each in blames_of(episodes) if each.view == INPUTS),
        )

        def shown(values: np.ndarray) -> np.ndarray:
            peers, inputs = np.split(
                values * np.tile(np.nan_to_num(scaling.spread), len(VIEWS)), len(VIEWS), axis=-1
            )
            return np.where(by_inputs, inputs, peers)

        expected = scaling.middle.astype(float) + shown(residuals.predicted)
        limit = np.fmin.reduce(model.on(int(times[-1])).limits.limit[OFFSET])
        band = shown(limit * residuals.widening)
        if model.paper is not None:
            expected = model.paper.expected(model.frame(times, reading.samples.values)).to_numpy()
            band = band * np.nan
        reliance = residuals.reliance[np.arange(len(tags)) + len(tags) * by_inputs[-1]]
        predictors = [
            [tags[other] for other in np.argsort(-weights)[: np.count_nonzero(weights)]]
            for weights in reliance
        ]
        return cls(
            expected, band, shown(np.sqrt(model.regressions.variance) * residuals.widening), predictors
        )
