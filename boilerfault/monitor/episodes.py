"""Episodes, which belong to tags, and what people have answered about them. Times are UTC nanoseconds."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from boilerfault.monitor import tuning
from boilerfault.monitor.statistics import FLAT_LINE

CONFIRMED, FALSE_ALARM, PLANNED_WORK, ACCEPTED = "confirmed", "false alarm", "planned work", "accepted"
FOR_EVER = int(np.iinfo(np.int64).max)


@dataclass
class Blame:
    """One tag's part in an episode: the statistic that fired, and its course. Sizes are in the tag's unit."""

    tag: str
    statistic: str
    window: int
    view: int
    onset: int
    at: int
    last_seen: int
    size: float = 0
    level: float = 0
    """The residual from which a step rose, or the usual noise."""
    open: bool = True
    learnt: bool = False
    """Whether it ended by being taken as normal."""
    evidence: float = 0
    """The sum of its log scores, by which an episode's tags are ranked."""
    peaks: list[float] = field(default_factory=list)
    """By window, its furthest offset until its episode came to stand. Growth is measured from these."""
    daily_sizes: list[float] = field(default_factory=list)

    @property
    def until(self) -> int:
        return FOR_EVER if self.open else self.last_seen

    def resembles(self, other: "Blame") -> bool:
        """The same tag, off in the same way, and not by much more."""
        level = {"offset", "step"}
        same_way = self.statistic == other.statistic or {self.statistic, other.statistic} <= level
        largest = max(map(abs, [other.size, *other.peaks]))
        alike = self.size * other.size >= 0 and abs(self.size) <= tuning.GROWTH * largest
        return self.tag == other.tag and same_way and alike


@dataclass
class Episode:
    raised_at: int
    blames: list[Blame]
    reviewed_at: int
    """When its size was last taken, which is done once a day."""
    standing_at: int | None = None
    adopted_at: int | None = None
    excused: bool = False
    """A recurrence of what people have called a false alarm. Its tags are set aside, and nobody is told."""
    peak_score: float = 1
    scores: list[float] = field(default_factory=list)
    """Those of its latest alarms."""

    @property
    def open(self) -> bool:
        return any(blame.open for blame in self.blames)

    @property
    def onset(self) -> int:
        return min(blame.onset for blame in self.blames)

    @property
    def last_seen(self) -> int:
        return max(blame.last_seen for blame in self.blames)

    @property
    def ranked(self) -> list[Blame]:
        """A blame for each of its tags, the strongest first."""
        strongest: dict[str, Blame] = {}
        for blame in sorted(self.blames, key=lambda blame: -blame.evidence):
            strongest.setdefault(blame.tag, blame)
        return list(strongest.values())

    @property
    def recent_score(self) -> float:
        return float(np.mean(self.scores[-tuning.RECENT_ROWS :] or [self.peak_score]))

    @property
    def growth(self) -> float:
        """The recent score over that of some hours before."""
        return self.recent_score / float(np.mean(self.scores[: tuning.RECENT_ROWS])) if self.scores else 1

    def continues(self, other: "Episode") -> bool:
        """Whether the two are one episode, as it stood at two times."""
        tags = {blame.tag for blame in self.blames}
        return self.raised_at == other.raised_at and any(blame.tag in tags for blame in other.blames)

    def as_it_stood(self, now: int) -> Self:
        """Without what happened from `now` on, so far as its times tell."""
        blames = [
            replace(blame, open=True, learnt=False, last_seen=now - 1) if blame.last_seen >= now else blame
            for blame in self.blames
            if blame.at < now
        ]
        standing_at = self.standing_at if self.standing_at and self.standing_at < now else None
        return replace(
            self,
            blames=blames or self.blames,
            standing_at=standing_at,
            reviewed_at=min(self.reviewed_at, now),
        )

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        state = deepcopy(state)
        state["blames"] = [Blame(**blame) for blame in state["blames"]]
        return cls(**state)


@dataclass(frozen=True)
class Answer:
    """A label, with its episode as it then stood. It covers the tags that were blamed by then."""

    action: str
    episode: Episode

    @property
    def until(self) -> int:
        return self.episode.last_seen

    def covers(self, blame: Blame) -> bool:
        # A confirmed fault stays one when it grows into a new episode. A dismissal does not carry over.
        began = blame.onset if self.action == CONFIRMED else blame.at
        during = began <= self.until and blame.until >= self.episode.raised_at
        return during and any(blame.tag == known.tag for known in self.episode.blames)


def answered(blame: Blame, answers: Iterable[Answer], *actions: str) -> bool:
    return any(answer.action in actions and answer.covers(blame) for answer in answers)


def blames_of(episodes: Iterable[Episode]) -> Iterator[Blame]:
    return (blame for episode in episodes for blame in episode.blames)


def cells(times: np.ndarray, tags: Sequence[str], spans: Iterable[tuple[str, int, int]]) -> np.ndarray:
    """[row, tag]: whether each cell lies in a span, given as its tag and its first and last times."""
    inside, columns = np.zeros((len(times), len(tags)), bool), {tag: n for n, tag in enumerate(tags)}
    for tag, first, last in spans:
        if tag in columns and len(times) and last >= times[0]:
            inside[times.searchsorted(first) : times.searchsorted(last, "right"), columns[tag]] = True
    return inside


def set_aside(
    times: np.ndarray, tags: Sequence[str], step: int, episodes: Iterable[Episode]
) -> tuple[np.ndarray, np.ndarray]:
    """[row, tag]: the blamed cells, which predict nothing; and those of them whose blame is over."""
    blames, echo = list(blames_of(episodes)), tuning.RECENT_ROWS * step
    past = cells(times, tags, ((each.tag, each.onset, each.last_seen) for each in blames if not each.open))
    spans = ((each.tag, each.onset, min(each.until + echo, FOR_EVER)) for each in blames)
    return cells(times, tags, spans), past


def place(episodes: list[Episode], blame: Blame, answers: Sequence[Answer]) -> Episode:
    """Put a newly blamed tag in the episode that it belongs to, which may be a new one."""
    # What was dismissed must not take in, and so hide, anything that came after the answer.
    dismissals = [answer for answer in answers if answer.action != CONFIRMED and answer.until < blame.at]
    heard = [
        episode
        for episode in episodes
        if not (
            episode.excused or any(answer.covers(other) for answer in dismissals for other in episode.blames)
        )
    ]
    for episode in reversed(heard):
        for earlier in episode.blames:
            if _resumes(earlier, blame):
                earlier.open, earlier.last_seen = True, blame.last_seen
                return episode
    # The longer a tag took to show, the less exactly is its onset known.
    near = tuning.TOGETHER + (blame.at - blame.onset)
    young = [each for each in heard if each.open and each.standing_at is None and _apart(each, blame) <= near]
    if not young:
        episodes.append(Episode(blame.at, [blame], reviewed_at=blame.at))
        return episodes[-1]
    episode = min(young, key=lambda episode: _apart(episode, blame))
    episode.blames.append(blame)
    return episode


def _apart(episode: Episode, blame: Blame) -> int:
    """The time between their onsets, or between their alarms if that is less."""
    onsets = max(episode.onset - blame.onset, blame.onset - episode.raised_at, 0)
    return min(onsets, blame.at - episode.raised_at + blame.at - blame.onset)


def _resumes(earlier: Blame, blame: Blame) -> bool:
    """A fault near its limit comes and goes. But a blip must not swallow a larger fault that follows it."""
    if earlier.open or earlier.learnt or blame.statistic == FLAT_LINE or not blame.resembles(earlier):
        return False
    return blame.onset - earlier.last_seen <= tuning.WAITING_DAYS * tuning.DAY
