"""A fitted model: all that a refit leaves for watching."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from boilerfault.archive import State
from boilerfault.detection.aakr import AAKR
from boilerfault.detection.pca import PCA
from boilerfault.errors import first_few
from boilerfault.monitor import tuning
from boilerfault.monitor.episodes import Blame
from boilerfault.monitor.expected import VIEWS, Regressions, Scaling
from boilerfault.monitor.inputs import Inputs
from boilerfault.monitor.limits import Limits
from boilerfault.monitor.reading import Reading
from boilerfault.monitor.samples import Samples
from boilerfault.monitor.settings import Settings
from boilerfault.signals.habits import Habits

PAPER_METHODS: dict[str, type[PCA] | type[AAKR]] = {"pca": PCA, "aakr": AAKR}
_MOST_NAMED = 12


@dataclass(frozen=True)
class Normal:
    """Some of the rows that a model learnt from, for the paper's trees. Residuals are in spreads."""

    times: np.ndarray
    values: np.ndarray
    residuals: np.ndarray
    rows: int
    """How many it learnt from in all."""


@dataclass(frozen=True)
class Model:
    settings: Settings
    windows: tuple[int, ...]
    habits: Habits
    regressions: Regressions
    limits: Limits
    normal: Normal
    paper: PCA | AAKR | None
    fitted_at: int
    provisional: bool
    """Whether its limits rest on so few days that they are wide."""
    adopted: tuple[tuple[str, int], ...] = ()
    accepted: tuple[tuple[str, int], ...] = ()
    """The open blames, by tag and time, that it takes as normal: for having lasted, or on people's word."""
    excused: tuple[Blame, ...] = ()
    """Those of false alarms, whose like raises no episode."""

    @property
    def tags(self) -> tuple[str, ...]:
        return self.settings.tags

    @property
    def inputs(self) -> Inputs:
        return self.regressions.inputs

    @property
    def spread(self) -> np.ndarray:
        """Each tag's standard deviation in normal running."""
        return self.regressions.scaling.spread

    def on(self, time: int) -> Self:
        """With the limits for the day of `time`."""
        days = time // tuning.DAY + self.fitted_at // -tuning.DAY
        return replace(self, limits=self.limits.aged(days)) if days > 0 else self

    def read(self, samples: Samples) -> Reading:
        return Reading(self.settings, self.habits, self.regressions, samples)

    def regressions_of(self, tag: int) -> np.ndarray:
        return tag + len(self.tags) * np.array(VIEWS)

    def by_tag(self, values: np.ndarray) -> np.ndarray:
        """The larger of each tag's regressions, along the last axis."""
        return values.reshape(*values.shape[:-1], len(VIEWS), len(self.tags)).max(axis=-2)

    def frame(self, times: np.ndarray, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, pd.to_datetime(times, utc=True), list(self.tags), dtype=float)

    def paper_scores(self, samples: Samples) -> np.ndarray | None:
        return (
            self.paper.score(self.frame(samples.times, samples.values)).score.to_numpy()
            if self.paper
            else None
        )

    def summary(self) -> str:
        """What a planner should know about it."""
        if self.provisional:
            sentences = ["It is provisional: with under a fortnight to learn from, its limits are wide."]
        else:
            sentences = [
                f"Its limits are set for at most {self.settings.episodes_per_month:g} episodes a month."
            ]
        inputs = self.inputs.imposed & ~self.inputs.modes & (self.spread > 0)
        for heading, flags in (("Inputs", inputs), ("Modes", self.inputs.modes)):
            if names := [self.tags[tag] for tag in np.flatnonzero(flags)]:
                sentences += [f"{heading}: {first_few(names, _MOST_NAMED)}."]
        if self.adopted:
            sentences += [
                f"It adopts as normal the lasting change in {', '.join(tag for tag, _ in self.adopted)}."
            ]
        return " ".join(sentences)

    def state(self) -> State:
        return asdict(replace(self, paper=None)) | {"paper": self.paper and self.paper.state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        given: State = {
            key: tuple(each) if isinstance(each, list) else each for key, each in state["settings"].items()
        }
        settings = Settings(**given)
        own = state["regressions"]
        parts = {
            "scaling": Scaling(**own["scaling"]),
            "inputs": Inputs(**own["inputs"]),
            "usual": tuple(own["usual"]),
        }
        return cls(
            settings,
            tuple(state["windows"]),
            Habits(**state["habits"]),
            Regressions(**own | parts),
            Limits(**state["limits"]),
            Normal(**state["normal"]),
            state["paper"] and PAPER_METHODS[settings.method].from_state(state["paper"]),
            state["fitted_at"],
            state["provisional"],
            tuple(map(tuple, state["adopted"])),
            tuple(map(tuple, state["accepted"])),
            tuple(Blame(**blame) for blame in state["excused"]),
        )
