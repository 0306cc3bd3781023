"""A unit's nights and days in a loop, with its state in memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field

import pandas as pd

from boilerfault.compiled import one_blas_thread
from boilerfault.errors import InputError
from boilerfault.monitor.day import Rows, is_live, lesson_of, watch_rows
from boilerfault.monitor.episodes import Episode
from boilerfault.monitor.evidence import score_table
from boilerfault.monitor.learning import Entries, Lesson, Refit
from boilerfault.monitor.model import Model
from boilerfault.monitor.settings import Settings
from boilerfault.monitor.tuning import DAY
from boilerfault.monitor.watch import Watched


@dataclass
class Replay:
    """`rows` begin at `since`. `entries` gives what a refit knows, from its time, model and episodes.

    `explain` is called once for each episode, with the model and the other episodes of its last alarm's day.
    """

    settings: Settings
    rows: Rows
    since: int
    refit_every: int = DAY
    entries: Callable[[int, Model | None, Sequence[Episode]], Entries] = lambda at, model, episodes: Entries()
    explain: Callable[[Model, Episode, Sequence[Episode]], None] = lambda model, episode, others: None
    model: Model | None = None
    episodes: list[Episode] = field(default_factory=list)
    lessons: dict[int, Lesson] = field(default_factory=dict)

    @one_blas_thread()
    def run(self, start: int, end: int) -> pd.DataFrame:
        """The scores of the running rows in [start, end)."""
        pending: dict[int, tuple[Model, Episode, list[Episode]]] = {}

        def days() -> Iterator[Watched]:
            self._refit(start // self._interval() * self._interval(), self.episodes)
            for day in range(start // DAY, -(-end // DAY)):
                yield from self._day(day, max(start, day * DAY), min(end, (day + 1) * DAY), start)
                for episode in self.episodes:
                    if episode.last_seen >= day * DAY and self.model:
                        others = [
                            other
                            for other in self.episodes
                            if other is not episode and is_live(other, day * DAY, self.rows.step)
                        ]
                        pending[id(episode)] = self.model, episode, deepcopy(others)
                for key in [
                    key
                    for key, (_, episode, _) in pending.items()
                    if not is_live(episode, day * DAY, self.rows.step)
                ]:
                    self.explain(*pending.pop(key))

        table = score_table(self.settings.tags, days())
        for arguments in pending.values():
            self.explain(*arguments)
        return table

    def _day(self, day: int, first: int, end: int, start: int) -> Iterator[Watched]:
        opening = [each for each in self.episodes if not each.excused or is_live(each, first, self.rows.step)]
        opening = deepcopy(opening) if self.refit_every % DAY else opening
        spells: list[tuple[Model, Watched]] = []
        while first < end:
            if first > start and first % self._interval() == 0:
                self._refit(first, opening)
            until = min(end, (first // self._interval() + 1) * self._interval())
            if self.model and (watched := watch_rows(self.model, self.episodes, self.rows, first, until)):
                spells.append((self.model, watched))
                yield watched
            first = until
        self.lessons[day] = lesson_of(self.rows, day, spells)

    def _interval(self) -> int:
        """A unit that has no monitor tries each day, however long `refit_every` is."""
        return self.refit_every if self.model else min(self.refit_every, DAY)

    def _refit(self, at: int, episodes: Sequence[Episode]) -> None:
        night = Refit(
            self.settings, at, self.lessons, episodes, self.entries(at, self.model, episodes), self.rows.read
        )
        with suppress(InputError):  # The model in force stays, as in the jobs.
            self.model = night.fit(self.since)
        self.lessons |= night.new
