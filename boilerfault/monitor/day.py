"""One day of a unit, as a pure function. The jobs and the backtest share it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boilerfault.monitor import statistics, tuning
from boilerfault.monitor.episodes import Answer, Episode
from boilerfault.monitor.expected import VIEWS
from boilerfault.monitor.learning import Lesson
from boilerfault.monitor.limits import summarise
from boilerfault.monitor.model import Model
from boilerfault.monitor.samples import Samples
from boilerfault.monitor.watch import Watched, watch


def warm_up(step: int) -> int:
    """How far back a day's statistics look, in nanoseconds."""
    return (statistics.reach(statistics.ladder(step)[-1]) + tuning.RECENT_ROWS) * step


def is_live(episode: Episode, now: int, step: int) -> bool:
    """Whether the rows from `now` on could still change the episode, or it them."""
    return episode.open or episode.last_seen >= now - warm_up(step) - tuning.STEADY_DAYS * tuning.DAY


@dataclass(frozen=True)
class Rows:
    """A unit's running rows, with a column for each of `tags`."""

    tags: tuple[str, ...]
    step: int
    times: np.ndarray
    values: np.ndarray

    def between(self, start: int, end: int) -> "Rows":
        rows = slice(*self.times.searchsorted([start, end]))
        return Rows(self.tags, self.step, self.times[rows], self.values[rows])

    def samples(self, tags: Sequence[str]) -> Samples:
        """With the columns of a model, which may know other tags."""
        values = self.values
        if tags != self.tags:
            places = {tag: place for place, tag in enumerate(self.tags)}
            values = np.column_stack([values, np.full(len(values), np.nan)])[
                :, [places.get(tag, -1) for tag in tags]
            ]
        return Samples.of(self.times, values, self.step)

    def warmed(self, start: int, end: int, tags: Sequence[str]) -> tuple[Samples, int]:
        """The rows up to `end`, from a warm-up before the day of `start`; and the place of `start`."""
        rows = self.between(start // tuning.DAY * tuning.DAY - warm_up(self.step), end)
        return rows.samples(tags), int(rows.times.searchsorted(start))

    def read(self, start: int, end: int) -> Samples:
        samples, first = self.warmed(start, end, self.tags)
        return samples[first:]


def watch_rows(
    model: Model, episodes: list[Episode], rows: Rows, start: int, end: int, answers: Sequence[Answer] = ()
) -> Watched | None:
    """Watch from `start` to `end`, within one day, and bring `episodes` up to date. None if no row ran."""
    if np.ptp(rows.times.searchsorted([start, end])) == 0:
        return None
    live = [episode for episode in episodes if is_live(episode, start // tuning.DAY * tuning.DAY, rows.step)]
    known = len(live)
    watched = watch(model, live, *rows.warmed(start, end, model.tags), answers)
    episodes += live[known:]
    return watched


def lesson_of(rows: Rows, day: int, spells: Sequence[tuple[Model, Watched]]) -> Lesson:
    """`spells` are what each of the day's models made of it. The longest gives its errors."""
    errors, samples = None, rows.read(day * tuning.DAY, (day + 1) * tuning.DAY)
    if spells:
        model, watched = max(spells, key=lambda spell: len(spell[1].score))
        if (
            model.tags == rows.tags
            and model.windows == statistics.ladder(rows.step)
            and not model.provisional
        ):
            errors = (summarise(watched.statistics) * np.tile(model.spread, len(VIEWS))).astype(np.float32)
    return Lesson(samples.thinned(tuning.SAMPLES_A_DAY), errors)
