"""What a refit learns: a lesson from each day, less the cells that episodes and people have barred."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from boilerfault.errors import InputError
from boilerfault.monitor import statistics, tuning
from boilerfault.monitor.course import is_steady
from boilerfault.monitor.episodes import (
    ACCEPTED,
    CONFIRMED,
    FALSE_ALARM,
    FOR_EVER,
    PLANNED_WORK,
    Answer,
    Blame,
    Episode,
    answered,
    blames_of,
    cells,
)
from boilerfault.monitor.expected import VIEWS
from boilerfault.monitor.fitting import Training, assemble, fit_rows, held_out_errors
from boilerfault.monitor.model import Model
from boilerfault.monitor.samples import Samples
from boilerfault.monitor.settings import Settings
from boilerfault.monitor.tuning import DAY

Read = Callable[[int, int], Samples]
"""The running rows from one time up to another."""


def around_fault(logged_at: int, horizon: int) -> tuple[int, int]:
    """The stretch in which a logged fault may have shown: its lead-up, and a day after."""
    return logged_at - max(tuning.STEADY_DAYS * DAY, horizon), logged_at + DAY


@dataclass(frozen=True)
class Lesson:
    """What one day teaches: some of its rows, and the errors that were made on it before it was learnt."""

    samples: Samples
    errors: np.ndarray | None = None


@dataclass(frozen=True)
class Entries:
    """What people have entered about the unit, and what the fault library has made of its episodes."""

    answers: Sequence[Answer] = ()
    barred: Sequence[tuple[int, int]] = ()
    """Stretches in which no tag is learnt: around logged faults, and the fleet file's exclusions."""
    baseline: tuple[int, int] | None = None
    """From when the unit is as new, and until when it was watched by monitors that did not know that."""
    is_process_fault: Callable[[Episode], bool] = lambda episode: False


@dataclass
class Refit:
    """One refit, at the time `at`. `new` collects the lessons that it had to make itself, for keeping."""

    settings: Settings
    at: int
    lessons: Mapping[int, Lesson]
    episodes: Sequence[Episode]
    entries: Entries
    read: Read
    new: dict[int, Lesson] = field(default_factory=dict)

    def fit(self, since: int, however_few: bool = False) -> Model:
        """Learn from `since`, or from as far back as the window reaches."""
        start = max(since, self.at - self.settings.window, *(self.entries.baseline or ())[:1])
        lessons = self._lessons(-(-start // DAY), self.at // DAY)
        # The newest days wait, so that a slow fault has time to alarm before it can be learnt.
        # A change that was accepted is learnt at once.
        urgent = any(blame.onset > self.at - (tuning.WAITING_DAYS + 1) * DAY for blame in self._changes)
        waiting = 0 if urgent else tuning.WAITING_DAYS
        if len(lessons) >= tuning.FORTNIGHT + tuning.WAITING_DAYS:
            return self._finished(self._from_lessons(lessons, waiting))
        rows = self.read(max(start, min(lessons, default=self.at // DAY) * DAY - DAY), self.at)
        least = min(tuning.STEADY_DAYS * DAY, self.settings.window // 2) // self.settings.step
        if len(rows) < least and not however_few:
            since_when = (
                " since the new baseline"
                if self.entries.baseline and start == self.entries.baseline[0]
                else ""
            )
            raise InputError(f"There are {len(rows):,} running rows{since_when}; a fit needs {least:,}.")
        return self._finished(
            self._from_rows(rows[: len(rows) - waiting * (len(rows) // (tuning.FORTNIGHT + waiting))])
        )

    def fit_all(self, start: int, end: int) -> Model:
        """Learn a stretch that is known to be normal, but for what is barred."""
        return self._finished(self._from_rows(self.read(start, end)))

    def _finished(self, model: Model) -> Model:
        adopted, accepted = (
            tuple((each.tag, each.at) for each in blames if each.open)
            for blames in (self._adopted, self._accepted)
        )
        passing = (
            each.episode
            for each in self._answers
            if each.action == FALSE_ALARM and each.episode.standing_at is None
        )
        return replace(
            model, fitted_at=self.at, adopted=adopted, accepted=accepted, excused=tuple(blames_of(passing))
        )

    def _from_rows(self, rows: Samples) -> Model:
        training = self._training(rows)
        return fit_rows(self.settings, rows, training.barred, training.level)

    def _lessons(self, first: int, end: int) -> dict[int, Lesson]:
        """Those of the days on which the unit ran. Days that were never watched are read now."""
        missing = np.array([day for day in range(first, end) if day not in self.lessons], int)
        for run in np.split(missing, np.flatnonzero(np.diff(missing) > 1) + 1):
            for start in run[:: tuning.FORTNIGHT].tolist():
                stop = min(start + tuning.FORTNIGHT, int(run[-1]) + 1)
                rows = self.read(start * DAY, stop * DAY)
                edges = rows.times.searchsorted(np.arange(start, stop + 1) * DAY)
                for day, begins, ends in zip(range(start, stop), edges, edges[1:], strict=False):
                    self.new[day] = Lesson(rows[begins:ends].thinned(tuning.SAMPLES_A_DAY))
        known = {day: self.new.get(day) or self.lessons[day] for day in range(first, end)}
        return {day: lesson for day, lesson in known.items() if len(lesson.samples.times)}

    def _from_lessons(self, lessons: dict[int, Lesson], waiting: int) -> Model:
        settings, windows = self.settings, statistics.ladder(self.settings.step)
        everything = self._training(_sampled(lessons))
        habits, days = everything.habits(), list(lessons)[: len(lessons) - waiting]
        training = everything[: everything.days.searchsorted(days[-1], "right")]
        if (~training.barred).any(axis=1).sum() < tuning.SAMPLES_A_DAY:
            raise InputError("Nearly every row of the window is excluded, or lies around a logged fault.")
        days = days[-tuning.ERROR_DAYS :]
        errors = {day: found for day in days if (found := lessons[day].errors) is not None}
        if len(errors) < tuning.FORTNIGHT:
            rows = self._training(self.read(days[-tuning.ERROR_DAYS // 2 :][0] * DAY, (days[-1] + 1) * DAY))
            rehearsed = held_out_errors(settings, habits, windows, training, rows)
            rehearsed = {day: rehearsed[day] for day in days if day in rehearsed and day not in errors}
            self.new |= {day: Lesson(lessons[day].samples, found) for day, found in rehearsed.items()}
            errors = dict(sorted((errors | rehearsed).items()))
        faulty = self._faulty_days(np.array(list(errors)) * DAY)[:, None, None, None]
        return assemble(
            settings, habits, windows, training, np.where(faulty, np.float32(np.nan), list(errors.values()))
        )

    def _training(self, samples: Samples) -> Training:
        times, tags, normal = samples.times, self.settings.tags, [*self._adopted, *self._accepted]
        faults = (each for each in blames_of(self.episodes) if each not in normal)
        # A fault begins before it can be dated, the more so the longer it took to show.
        spans = (
            (each.tag, each.onset - min(each.at - each.onset, tuning.STEADY_DAYS * DAY), each.until)
            for each in faults
        )
        level = ~cells(times, tags, ((each.tag, -FOR_EVER, each.onset) for each in self._changes))
        barred = cells(times, tags, spans) | self._entered(times, times)
        return Training(samples, times // DAY, max(DAY // self.settings.step, 1), barred, level)

    def _faulty_days(self, starts: np.ndarray) -> np.ndarray:
        """[day, regression]: errors that set no limit, being of known faults or of a deviation that stood."""
        spans = (
            (each.tag, each.at + tuning.STEADY_DAYS * DAY, min(each.until + DAY, FOR_EVER))
            for each in blames_of(self.episodes)
            if len(each.daily_sizes) >= tuning.STEADY_DAYS
        )
        return np.tile(
            cells(starts, self.settings.tags, spans) | self._entered(starts, starts + DAY), len(VIEWS)
        )

    def _entered(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """[row, tag]: whether each stretch of time touches what people have called a fault, or excluded."""
        barred = np.zeros((len(starts), len(self.settings.tags)), bool)
        for first, last in self.entries.barred:
            barred[(ends >= first) & (starts < last)] = True
        known = (
            answer.episode for answer in self.entries.answers if answer.action in (CONFIRMED, PLANNED_WORK)
        )
        for blame in blames_of(known):
            if blame.tag in self.settings.tags and not self._outdated(blame):
                barred[
                    (ends >= blame.onset) & (starts <= blame.last_seen), self.settings.tags.index(blame.tag)
                ] = True
        return barred

    def _outdated(self, blame: Blame) -> bool:
        """Until a monitor has learnt a new baseline, its alarms say only that the unit has changed."""
        return self.entries.baseline is not None and blame.at < self.entries.baseline[1]

    @cached_property
    def _answers(self) -> list[Answer]:
        return [answer for answer in self.entries.answers if answer.until < self.at]

    @cached_property
    def _accepted(self) -> list[Blame]:
        blames = blames_of(self.episodes)
        return [
            each
            for each in blames
            if self._outdated(each) or answered(each, self._answers, FALSE_ALARM, ACCEPTED)
        ]

    @cached_property
    def _adopted(self) -> list[Blame]:
        """Changes that have stood, steady and unanswered, for so long that they are the new normal."""
        return [
            blame
            for episode in self.episodes
            for blame in episode.blames
            if (blame.learnt and episode.adopted_at)
            or (
                blame.open
                and len(blame.daily_sizes) >= tuning.ADOPTION_DAYS
                and is_steady(blame, tuning.ADOPTION_DAYS)
                and not answered(blame, self.entries.answers, CONFIRMED, PLANNED_WORK)
                and not self.entries.is_process_fault(episode)
            )
        ]

    @cached_property
    def _changes(self) -> list[Blame]:
        """What is normal for good, so that its tag has a new level. A passing false alarm is not."""
        return [
            blame
            for blame in (*self._adopted, *self._accepted)
            if (blame.open or blame.learnt)
            and not self._outdated(blame)
            and (
                blame.last_seen - blame.onset > tuning.LONGEST_WINDOW
                or answered(blame, self._answers, ACCEPTED)
            )
        ]


def _sampled(lessons: dict[int, Lesson]) -> Samples:
    """So many rows as a fit needs, however long the window: all of the last fortnight, and fewer before."""
    days = list(lessons)
    older = days[: -tuning.FORTNIGHT - tuning.WAITING_DAYS]
    stride = max(-(-sum(len(lessons[day].samples.times) for day in older) // tuning.MOST_SAMPLES), 1)
    parts = [lessons[day].samples[day % stride :: stride] for day in older]
    return Samples.joined([*parts, *(lessons[day].samples for day in days[len(older) :])])
