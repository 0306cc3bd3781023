"""One episode explained: the verdict, the papers' answers beside it, and what it resembles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sqlalchemy import Row

from boilerfault.fleet import DAY, Unit
from boilerfault.isolation.contributions import paper_importances
from boilerfault.isolation.importance import FAULTY_IMPORTANCE, cart_importance
from boilerfault.isolation.library import Case, Match, load_signatures, match
from boilerfault.isolation.sentence import describe
from boilerfault.jobs import readings, state
from boilerfault.jobs.site import Site
from boilerfault.jobs.stored import load_monitor
from boilerfault.monitor import evidence
from boilerfault.monitor.day import Rows
from boilerfault.monitor.episodes import Episode
from boilerfault.monitor.explanation import Expectation
from boilerfault.monitor.model import Model
from boilerfault.monitor.samples import Samples
from boilerfault.monitor.verdict import rows_for, verdict
from boilerfault.results import feedback, journal, models

MOST_MATCHES = 3
MOST_RULES = 3
MOST_PREDICTORS = 6


@dataclass(frozen=True)
class Verdict:
    """An episode's verdict, and the rows that it rests on; its own begin at `first`."""

    table: pd.DataFrame
    samples: Samples
    expected: np.ndarray
    first: int
    labels: dict[str, str]
    measures: dict[str, str]

    @classmethod
    def of(
        cls,
        site: Site,
        unit: Unit,
        model: Model,
        episode: Episode,
        others: Sequence[Episode],
        read: Callable[[int, int], Rows],
    ) -> Self | None:
        """None if the historian no longer holds its rows."""
        samples = rows_for(model, episode, read)
        first = int(samples.times.searchsorted(episode.raised_at))
        if first == len(samples):
            return None
        reading, described = model.read(samples), site.describe_tags(unit)
        labels, measures = (
            {tag["tag"]: tag[key] for tag in described if tag[key]}
            for key in ("description", "unit_of_measure")
        )
        expectation = Expectation.of(model, reading, [episode, *others])
        table = verdict(model, reading, first, episode, expectation)
        return cls(table, samples, expectation.expected, first, labels, measures)

    @property
    def sentence(self) -> str:
        return describe(self.table, self.labels, self.measures)

    def matches(self, site: Site, unit: Unit, cases: Sequence[Case] = ()) -> list[Match]:
        return match(self.table, unit.roles, load_signatures(site.fleet.signatures_path), cases, self.labels)[
            :MOST_MATCHES
        ]


@dataclass(frozen=True)
class Explanation:
    sentence: str
    rule: str | None
    tags: pd.DataFrame
    matches: pd.DataFrame


def explain(site: Site, unit: Unit, row: Row[Any]) -> Explanation | None:
    """By the monitor in force at its latest alarm, so that its size is the present one; else None."""
    episode = Episode.from_state(row.course)
    with site.results.read() as connection:
        record = models.monitor_at(connection, unit.name, row.last_alarm_at)
        if record is None:
            return None
        model = load_monitor(connection, unit, record)
        beside = map(
            Episode.from_state, journal.closing(connection, unit.name, row.last_alarm_at.floor(DAY)) or []
        )
        confirmed = feedback.confirmed_cases(connection, before=row.started_at)
    others = [other for other in beside if not other.continues(episode)]

    def read(start: int, end: int) -> Rows:
        return state.rows_of(unit, readings.read(site, unit, state.moment(start), state.moment(end)))

    found = Verdict.of(site, unit, model, episode, others, read)
    if found is None or not found.table.faulty.any():
        return None
    samples, own = found.samples, slice(found.first, None)
    period = model.frame(samples.times[own], samples.values[own])
    expected = model.frame(samples.times[own], found.expected[own])
    blamed = list(found.table.index[found.table.faulty])
    rules = evidence.rules(model, period, expected, blamed, found.labels, found.measures)
    predictors = [
        ", ".join(found.labels.get(tag, tag) for tag in tags[:MOST_PREDICTORS]) or None
        for tags in found.table.predictors
    ]
    rankings = {"verdict": found.table.assign(predictors=predictors)}
    if np.isfinite(samples.values[own]).any():
        normal = evidence.normal_rows(model)
        papers = paper_importances(normal, period).assign(cart=cart_importance(normal, period)).fillna(0)
        rankings |= {
            name: pd.DataFrame({"importance": each, "faulty": each >= FAULTY_IMPORTANCE})
            for name, each in papers.items()
        }

    cases = [
        Case(label.episode_id, label.unit, label.cause, table, roles) for label, table, roles in confirmed
    ]
    fields = ("kind", "score", "source", "evidence", "inspect", "case_id")
    matches = [
        {"position": n} | {key: getattr(each, key) for key in fields}
        for n, each in enumerate(found.matches(site, unit, cases), 1)
    ]
    tags = pd.concat(rankings, names=["method", "tag"]).reset_index()
    return Explanation(found.sentence, "\n".join(rules[:MOST_RULES]) or None, tags, pd.DataFrame(matches))
