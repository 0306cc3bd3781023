"""`Monitor`: the whole method behind one class, for frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from boilerfault import archive
from boilerfault.compiled import one_blas_thread
from boilerfault.errors import InputError
from boilerfault.monitor import evidence
from boilerfault.monitor.day import Rows, watch_rows
from boilerfault.monitor.episodes import Episode
from boilerfault.monitor.explanation import Expectation
from boilerfault.monitor.fitting import fit_rows
from boilerfault.monitor.model import Model
from boilerfault.monitor.samples import Samples, arrays_of
from boilerfault.monitor.settings import Settings
from boilerfault.monitor.statistics import ALL_NAMES
from boilerfault.monitor.tuning import DAY
from boilerfault.monitor.verdict import examine, verdict
from boilerfault.monitor.watch import Watched
from boilerfault.signals.matrix import as_frame


@dataclass(eq=False)
class Monitor:
    """Learns a unit's normal window, then scores and explains later rows.

    `method` chooses what gives the score and the expected values: the default, or "pca" or "aakr" as in
    Yu et al. 2018. `load_tags` set the operating point. `inputs` (such as weather and set points) and
    `modes` (switches and counts) explain other tags, and are not blamed for moving. All three are
    inferred unless given. `episodes_per_month` is how many episodes a healthy unit may raise, and sets
    the limits.
    """

    method: str = "default"
    load_tags: Sequence[str] = ()
    inputs: Sequence[str] | None = None
    modes: Sequence[str] | None = None
    episodes_per_month: float = 2

    def __post_init__(self) -> None:
        self._model: Model | None = None
        Settings((), 1, self.method, episodes_per_month=self.episodes_per_month)

    @one_blas_thread()
    def fit(self, normal: pd.DataFrame) -> Self:
        """Learn from `normal`. The limits come from errors on blocks of it that are held out in turn."""
        return self._fit(normal, None)

    @property
    def model(self) -> Model:
        if self._model is None:
            raise InputError("The monitor is not fitted. Call fit(normal) first.")
        return self._model

    @property
    def tags(self) -> list[str]:
        return list(self.model.tags)

    @property
    def provisional(self) -> bool:
        """Whether it has seen under a fortnight, and has wider limits to match."""
        return self.model.provisional

    @one_blas_thread()
    def score(self, frame: pd.DataFrame) -> pd.DataFrame:
        """For each row: `score` (1 is the limit, NaN if nothing can be judged), `alarm` and `unfamiliar`.

        `tag` and `statistic` say what gave the score, and `unfamiliar_tag` which load or mode is new.
        """
        rows, place = self._rows(frame)
        table = evidence.score_table(self.model.tags, (watched for watched, _ in self._days(rows)))
        return table.iloc[place].set_axis(frame.index)

    @one_blas_thread()
    def expected(self, frame: pd.DataFrame) -> pd.DataFrame:
        """What each tag should read, given the other tags that are not to blame."""
        rows, place = self._rows(frame)
        days = [
            Expectation.of(self.model, day.reading, live).expected[-len(day.score) :]
            for day, live in self._days(rows)
        ]
        return pd.DataFrame(np.vstack([rows.values[:0], *days])[place], frame.index, self.tags)

    @one_blas_thread()
    def explain(self, frame: pd.DataFrame) -> pd.DataFrame:
        """By time and tag, in the tag's unit: `actual`, `expected`, and the alarm band from `low` to `high`.

        Also the tag's `score`, the `statistic` that gave it, and its `predictors` at the end of that day.
        """
        if not len(frame):
            raise InputError("The frame to explain has no rows. Check its start and end.")
        rows, place = self._rows(frame)
        days = []
        for day, live in self._days(rows):
            found, own = Expectation.of(self.model, day.reading, live), slice(-len(day.score), None)
            expected, band = found.expected[own], found.band[own]
            parts = {
                "actual": day.reading.samples.values[own],
                "expected": expected,
                "low": expected - band,
                "high": expected + band,
            }
            parts |= {"score": day.scores, "statistic": np.array(ALL_NAMES)[day.fired]}
            days.append(
                pd.DataFrame(
                    {name: part.ravel() for name, part in parts.items()}
                    | {"predictors": found.predictors * len(band)}
                )
            )
        index = pd.MultiIndex.from_product([frame.index[np.argsort(place)], self.tags], names=["time", "tag"])
        return pd.concat(days).set_axis(index)

    @one_blas_thread()
    def isolate(self, period: pd.DataFrame, before: pd.DataFrame | None = None) -> pd.DataFrame:
        """The verdict on `period`, a row a tag; perhaps none is `faulty`. `before` is its lead-up.

        `importance` runs from 0 to 100, and is over 50 for faulty tags only. `size` is actual minus
        expected at the period's end and `band` the alarm limit, both in the tag's unit; `sigmas` is the
        size in usual residuals. A faulty tag also has its `pattern` (shift, drift, noise or stuck), the
        time when it `first_moved`, and the `statistic` that fired, over so many `hours`.
        """
        rows, _ = self._rows(period)
        if not len(period):
            raise InputError("The period to explain has no rows. Check its start and end.")
        times, values, first = rows.times, rows.values, 0
        if before is not None and len(before):
            lead_up = self._rows(before)[0]
            first = int(lead_up.times.searchsorted(times[0]))
            times, values = (
                np.append(lead_up.times[:first], times),
                np.vstack([lead_up.values[:first], values]),
            )
        reading = self.model.read(Samples.of(times, values, rows.step))
        episode = examine(self.model, reading, first)
        table = verdict(self.model, reading, first, episode, Expectation.of(self.model, reading, [episode]))
        return table.assign(first_moved=table.first_moved.dt.tz_convert(pd.DatetimeIndex(period.index).tz))

    @one_blas_thread()
    def propagation(
        self, period: pd.DataFrame, window: int = 10, start: pd.Timestamp | None = None
    ) -> pd.DataFrame:
        """Method 2 of Yu et al.; by default on residuals, so that no tag is blamed for following load.

        Rows before `start` only warm it up: no window that ends before then is returned.
        """
        actual = as_frame(period).sort_index(kind="stable")
        expected = self.expected(actual)
        actual = pd.DataFrame(self._rows(actual)[0].values, actual.index, self.tags)
        return evidence.propagation(self.model, actual, expected, window, start)

    def to_bytes(self) -> bytes:
        return archive.pack({"monitor": self.model.state()})

    @classmethod
    def of(cls, model: Model) -> Self:
        settings = model.settings
        monitor = cls(
            settings.method, settings.load_tags, settings.inputs, settings.modes, settings.episodes_per_month
        )
        monitor._model = model
        return monitor

    @classmethod
    @one_blas_thread()
    def from_bytes(cls, payload: bytes) -> Self:
        """A monitor of format 1 is fitted again, on the normal rows that it holds."""
        state = archive.unpack(payload)
        if "monitor" in state:
            return cls.of(Model.from_state(state["monitor"]))
        if "detector" not in state:
            raise archive.DamagedModelError("The stored model is not a monitor.")
        normal = pd.DataFrame(state["normal"], pd.to_datetime(state["times"], utc=True), state["tags"])
        return cls(state["method"], state["load_tags"])._fit(normal, state["detector"]["step"])

    def _fit(self, normal: pd.DataFrame, step: int | None) -> Self:
        def names(given: Sequence[str] | None) -> tuple[str, ...] | None:
            return None if given is None else (given,) if isinstance(given, str) else tuple(given)

        tags = tuple(as_frame(normal).columns)
        chosen: Any = (
            self.method,
            names(self.load_tags) or (),
            names(self.inputs),
            names(self.modes),
            {},
            self.episodes_per_month,
        )
        Settings(tags, 1, *chosen)  # Too many tags are refused before any is copied.
        times, values, _ = arrays_of(normal, tags)
        gaps = np.diff(np.unique(times[np.isfinite(values).any(axis=1)]))
        step = step or (int(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else DAY)
        self._model = fit_rows(Settings(tags, step, *chosen), Samples.of(times, values, step))
        return self

    def _rows(self, frame: pd.DataFrame) -> tuple[Rows, np.ndarray]:
        times, values, place = arrays_of(frame, self.model.tags)
        return Rows(self.model.tags, self.model.settings.step, times, values), place

    def _days(self, rows: Rows) -> Iterator[tuple[Watched, list[Episode]]]:
        """Each day as it was watched, with the episodes up to its end."""
        episodes: list[Episode] = []
        for start in (np.unique(rows.times // DAY) * DAY).tolist():
            if watched := watch_rows(self.model, episodes, rows, start, start + DAY):
                yield watched, episodes
