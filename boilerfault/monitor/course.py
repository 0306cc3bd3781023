"""The course of a blamed tag: its scores, and when it recovers, comes to stand or grows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boilerfault.monitor import tuning
from boilerfault.monitor.episodes import Blame, Episode
from boilerfault.monitor.model import Model
from boilerfault.monitor.reading import Reading
from boilerfault.monitor.statistics import ALL_NAMES, NAMES, NOISE, OFFSET, STEP
from boilerfault.signals.columns import last_where

FLAT_SCORE = 3.0


@dataclass(frozen=True)
class Course:
    """The arrays are for the rows ahead. The events are rows of the reading, past its end if none comes."""

    episode: Episode
    blame: Blame
    tag: int
    scores: np.ndarray
    fired: np.ndarray
    offsets: np.ndarray
    """[window, row], in the tag's own unit."""
    released: int
    grown: int
    next_event: int

    @classmethod
    def of(
        cls, model: Model, reading: Reading, episode: Episode, blame: Blame,
        measured: np.ndarray, ratios: np.ndarray, scale: np.ndarray,
    ) -> Self:  # fmt: skip
        """`measured` and `ratios` are [statistic, window, row, regression] for the last rows of `reading`."""
        tag, first = model.tags.index(blame.tag), len(reading.times) - measured.shape[2]
        which, times, spread = model.regressions_of(tag), reading.times[first:], model.spread[tag]
        offsets = np.nan_to_num(measured[OFFSET][:, :, which] * spread)
        limits = model.limits.limit[:, :, None, which] * spread
        own, flat = np.zeros((len(ALL_NAMES), len(times)), np.float32), reading.flat[first:, tag]
        own[OFFSET] = (ratios[OFFSET][:, :, which] * ~_gone(offsets, limits[OFFSET])[..., [blame.view]]).max(
            axis=(0, 2)
        )
        noise = ratios[NOISE][:, :, which]
        own[NOISE] = (
            noise.max(axis=0) * (noise[_place_of(model, tuning.RECENT_ROWS)] > tuning.CLEARS / 2)
        ).max(axis=1)
        offsets, limits = offsets[..., blame.view], limits[..., blame.view]
        if blame.statistic == NAMES[STEP]:
            own[STEP] = _still_stepped(model, blame, times, offsets, limits[STEP, :, 0])
        own *= scale * ~flat
        # After a day, a dead instrument is a matter for tag health.
        own[-1] = FLAT_SCORE * (flat & (times < blame.at + tuning.DAY))
        scores = own.max(axis=0)

        seen = np.concatenate([reading.times[:first] <= blame.last_seen, scores > tuning.CLEARS])
        recovered = (np.arange(len(seen)) - last_where(seen))[first:] >= max(tuning.RECENT_ROWS, blame.window)
        then = np.where(offsets * (peaks := _peaks(blame, len(offsets))) > 0, np.abs(peaks), 0)
        grown = (np.abs(offsets) > then + np.maximum((tuning.GROWTH - 1) * then, limits[OFFSET])).any(axis=0)
        grown &= (episode.standing_at is not None or episode.excused) & ~flat
        events = recovered, grown, times >= episode.reviewed_at + tuning.DAY
        rows = [first + int(np.append(event, True).argmax()) for event in events]
        return cls(episode, blame, tag, scores, own.argmax(axis=0), offsets, rows[0], rows[1], min(rows))

    @property
    def shown(self) -> np.ndarray:
        return np.minimum(self.scores, tuning.CLEARS) if self.episode.excused else self.scores

    @property
    def fleeting(self) -> bool:
        """Whether it was named beside a stronger tag, and then never came to a short window of alarms."""
        enough = tuning.SHORTEST_WINDOW * np.log(1 / tuning.CLEARS)
        return bool(self.blame.evidence < enough <= self.episode.ranked[0].evidence)

    def note(self, times: np.ndarray) -> None:
        """Take the first rows ahead, at `times`, into the blame."""
        blame, seen = self.blame, np.flatnonzero(self.scores[: len(times)] > tuning.CLEARS)
        if not len(seen):
            return
        blame.last_seen = int(times[seen[-1]])
        if self.episode.standing_at is None and not self.episode.excused:
            blame.evidence += float(np.log(self.scores[seen] / tuning.CLEARS, dtype=float).sum())
            so_far = np.hstack([_peaks(blame, len(self.offsets)), self.offsets[:, seen]])
            blame.peaks = so_far[np.arange(len(so_far)), np.abs(so_far).argmax(axis=1)].tolist()


def review(episode: Episode, sizes: list[tuple[Blame, float]], now: int) -> None:
    """Once a day: note the size of each open blame, and whether the episode has come to stand."""
    episode.reviewed_at = now
    for blame, size in sizes:
        blame.daily_sizes = [*blame.daily_sizes, size][-tuning.ADOPTION_DAYS :]
    lasted = max((len(blame.daily_sizes) for blame, _ in sizes), default=0) >= tuning.STEADY_DAYS
    if (
        episode.standing_at is None
        and lasted
        and all(is_steady(blame, tuning.STEADY_DAYS) for blame, _ in sizes)
    ):
        episode.standing_at = now


def is_steady(blame: Blame, days: int) -> bool:
    sizes = np.abs(blame.daily_sizes[-days:])
    return bool(sizes[-1] <= tuning.GROWTH**0.5 * max(sizes[0], abs(blame.size)))


def _gone(offsets: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Whether a shorter window shows clearly that what a longer one still holds is over."""
    gone = np.zeros(offsets.shape, bool)
    for shorter in range(len(offsets) - 1):
        longer = offsets[shorter + 1 :]
        fall = (longer - offsets[shorter]) * np.sign(longer)
        gone[shorter + 1 :] |= (fall > np.abs(longer) / 2) & (fall > limits[shorter] / 2)
    return gone


def _peaks(blame: Blame, windows: int) -> np.ndarray:
    """[window, 1]. For a window that was not measured, the longest that was stands in."""
    known = blame.peaks or [0.0]
    return np.array([*known, *known[-1:] * windows][:windows])[:, None]


def _place_of(model: Model, rows: int) -> int:
    """The shortest window of at least so many rows."""
    return min(int(np.searchsorted(model.windows, rows)), len(model.windows) - 1)


def _still_stepped(
    model: Model, blame: Blame, times: np.ndarray, offsets: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """The score of a step that has not come half-way back. In time, a tag could have wandered as far."""
    window = _place_of(model, blame.window)
    risen = (offsets[window] - blame.level) * np.sign(blame.size)
    old = times - blame.onset > model.windows[-1] * model.settings.step
    ratio = risen / np.where(old, np.fmax.reduce(limits[window:]), limits[window])
    return np.nan_to_num(np.where(risen > abs(blame.size) / 2, ratio, 0))
